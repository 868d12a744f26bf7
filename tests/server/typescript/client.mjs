// Lists the tools, searches, and reads the first result.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: process.argv[2], env: process.env }));
const call = async (name, args) =>
  (await client.callTool({ name, arguments: args })).content[0].text;

const tools = (await client.listTools()).tools.map((tool) => tool.name);
const [, url] = (await call("search", { query: "gears" })).match(/URL: (\S+)/);
console.log(JSON.stringify({ tools, page: await call("fetch_url", { url }) }));
await client.close();

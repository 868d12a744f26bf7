import assert from "node:assert/strict";
import { tavily } from "@tavily/core";

const [server, apiKey, site] = process.argv.slice(2);
const apiBaseURL = `${server}/tavily`;
const client = tavily({ apiKey, apiBaseURL });

const found = await client.search("millstone weight", { searchDepth: "advanced" });
assert.match(found.results[0].content, /900 kilograms/);
const read = await client.extract([`${site}/stone`, `${site}/gone`]);
assert.match(read.results[0].rawContent, /900 kilograms/);
assert.match(read.failedResults[0].error, /404/);
assert.ok((await client.map(site)).results.includes(`${site}/stone`));
assert.match((await client.crawl(site, { limit: 2 })).results[1].rawContent, /900 kilograms/);
await assert.rejects(tavily({ apiKey: "wrong", apiBaseURL }).search("x"), /unauthorized/);

import assert from "node:assert/strict";
import { tavily } from "@tavily/core";

const { server, key, spent, site, forbidden } = JSON.parse(process.argv[2]);
const withKey = (apiKey) => tavily({ apiKey, apiBaseURL: `${server}/tavily` });
const client = withKey(key);

const found = await client.search("millstone weight", { searchDepth: "advanced" });
assert.match(found.results[0].content, /900 kilograms/);
const read = await client.extract([`${site}/stone`, `${site}/gone`]);
assert.match(read.results[0].rawContent, /900 kilograms/);
assert.match(read.failedResults[0].error, /404/);
assert.ok((await client.map(site)).results.includes(`${site}/stone`));
assert.match((await client.crawl(site, { limit: 2 })).results[1].rawContent, /900 kilograms/);

await assert.rejects(client.search("x", { startDate: "2020-01-01" }), /start_date/);
await assert.rejects(withKey("wrong").search("x"), /unauthorized/);
await assert.rejects(client.crawl(forbidden), /non-public/);
await assert.rejects(withKey(spent).search("x"), /rate limit/);
await assert.rejects(client.search("broken"), /SearXNG/);

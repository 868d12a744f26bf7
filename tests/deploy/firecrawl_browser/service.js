// Opens pages with the libraries that Firecrawl's browser service uses, and in the same way.
// Each line of input is a URL; each line of output is what that page put in its title.
require("node:dns").lookup = (host) => {
  throw new Error(`${host} is not on loopback`);
};
const { createInterface } = require("node:readline");
const { Cluster } = require("puppeteer-cluster");
const puppeteer = require("puppeteer-extra").addExtra(require("puppeteer").default);
puppeteer.use(require("puppeteer-extra-plugin-adblocker").default());

(async () => {
  const cluster = await Cluster.launch({
    concurrency: Cluster.CONCURRENCY_CONTEXT,
    puppeteer,
    puppeteerOptions: {
      executablePath: process.argv[2],
      pipe: true,
      args: ["--no-sandbox", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  });
  for await (const url of createInterface({ input: process.stdin })) {
    await cluster.execute(async ({ page }) => {
      await page.goto(url);
      await page.waitForFunction("document.title");
      console.log(await page.title());
    });
  }
  await cluster.close();
})();

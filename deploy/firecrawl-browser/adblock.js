// Preloaded into Firecrawl's browser service, so that each page it opens meets the filter lists.
"use strict";

const { createRequire } = require("node:module");
const { setTimeout: sleep } = require("node:timers/promises");
const { PuppeteerBlocker } = require("@ghostery/adblocker-puppeteer");

const DEFAULT_LISTS =
  "https://easylist.to/easylist/easylist.txt,https://easylist.to/easylist/easyprivacy.txt";
const DOWNLOAD_MS = 60_000;
const RETRY_MS = 600_000;
const START_MS = 5_000; // how long the browser's start waits for the first lists

// Env files saved on Windows, or read by Docker, leave a CR or quotes around a value.
const setting = (name) => (process.env[name] ?? "").trim().replace(/^(["'])(.*)\1$/, "$2");
const disabled = /^(true|1|yes|on)$/i.test(setting("ADBLOCK_DISABLE"));
const addresses = (setting("ADBLOCK_FILTERS_URL") || DEFAULT_LISTS).match(/[^,\s]+/g) ?? [];
const lifetime = Number(setting("ADBLOCK_REFRESH_HOURS") || 168) * 3_600_000;
if (!(lifetime > 0)) throw new Error("ADBLOCK_REFRESH_HOURS must be a number above 0, such as 168.");

const lists = new Map();
let blocker;

async function renew(address, number) {
  if (Date.now() < lists.get(address)?.staleAt) return;
  const name = `adblock: list ${number + 1} of ${addresses.length}`;
  try {
    const reply = await fetch(address, { signal: AbortSignal.timeout(DOWNLOAD_MS) });
    const text = await reply.text();
    // A captive portal's page must not replace a good list.
    if (!reply.ok || /^\s*(<|$)/.test(text)) throw new Error(`HTTP ${reply.status} with no list`);
    lists.set(address, { text, staleAt: Date.now() + lifetime });
    const rules = [...lists.values()].map((list) => list.text).join("\n");
    blocker = PuppeteerBlocker.parse(rules, { loadCosmeticFilters: false });
    console.error(`${name} is in use`);
  } catch (error) {
    console.error(`${name} was not downloaded (${error.message}). Check ADBLOCK_FILTERS_URL.`);
  }
}

async function startBlocking(browser) {
  // Every way to open a page ends in this method, which Puppeteer does not export.
  const contexts = Object.getPrototypeOf(browser.defaultBrowserContext());
  const { newPage } = contexts;
  contexts.newPage = async function (...options) {
    const page = await newPage.apply(this, options);
    await blocker?.enableBlockingInPage(page);
    return page;
  };
  const renewAll = () => Promise.all(addresses.map(renew));
  setInterval(renewAll, Math.min(lifetime, RETRY_MS)).unref();
  await Promise.race([renewAll(), sleep(START_MS, null, { ref: false })]);
}

const ofService = createRequire(`${process.cwd()}/`);

// The service has a blocker of its own, which heeds no setting and fails the start when offline.
const { PuppeteerExtraPluginAdblocker } = ofService("puppeteer-extra-plugin-adblocker");
for (const hook of ["beforeLaunch", "beforeConnect", "onPageCreated"]) {
  PuppeteerExtraPluginAdblocker.prototype[hook] = async () => {};
}

if (!disabled) {
  const puppeteer = ofService("puppeteer").default;
  const { launch } = puppeteer;
  let started;
  puppeteer.launch = async (options) => {
    const browser = await launch(options);
    await (started ??= startBlocking(browser));
    return browser;
  };
}

// In a child: serves the episodes of one JavaScript driver, as `node serve.mjs DRIVER.mjs`.

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const PROTOCOL = 1;
const episodes = new Map();

function send(reply) {
  process.stdout.write(`${JSON.stringify(reply)}\n`);
}

function call(driver, [episode, method, ...values]) {
  if (episode === null) return driver[method](...values);
  if (method === "start") {
    episodes.set(episode, new driver.Episode(...values));
    return episodes.get(episode).status();
  }
  const result = episodes.get(episode)[method](...values);
  return method === "step" ? episodes.get(episode).status() : result;
}

async function main(path) {
  // Libraries print, and the standard output is for the replies.
  console.log = console.error;
  let driver;
  try {
    driver = await import(pathToFileURL(path));
  } catch (error) {
    if (error.code !== "MODULE_NOT_FOUND") throw error;
    send({ missing: error.message.match(/'(.+?)'/)[1] });
    return;
  }
  send({ protocol: PROTOCOL });
  for await (const line of createInterface({ input: process.stdin })) {
    const { calls, ended } = JSON.parse(line);
    for (const episode of ended) episodes.delete(episode);
    try {
      send({ results: calls.map((each) => call(driver, each)) });
    } catch (error) {
      console.error(error);
      send({ error: String(error) });
    }
  }
}

await main(process.argv[2]);

import assert from "node:assert/strict";
import fs from "node:fs";
import { systemProgram } from "../../support/programs.ts";
import { until } from "../../support/waiting.ts";

export const CHROMIUM = systemProgram("chromium");

/** These keep Chromium off the network. */
const OFFLINE = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** As it loads, Playwright looks in /proc for WSL, which tests have no permission to do. */
async function importPlaywright() {
  const { existsSync } = fs;
  fs.existsSync = (path) => !String(path).startsWith("/proc/") && existsSync(path);
  try {
    return await import("playwright-core");
  } finally {
    fs.existsSync = existsSync;
  }
}

export async function startSim(sandbox, ...args) {
  const running = sandbox.start("molty", ["sim", "--json", "--listen", "0", ...args]);
  await until(() => running.stdout.endsWith("\n") || running.stderr);
  const addresses = JSON.parse(running.stdout);
  assert.equal(addresses.ok, true, running.stdout);
  return { ...addresses, running };
}

/** A phone-sized page. Disposing of it fails the test if it had an error or asked another origin. */
export async function openPage(url, microphoneWav?) {
  const { chromium } = await importPlaywright();
  const microphone = microphoneWav
    ? ["--use-fake-ui-for-media-stream", `--use-file-for-fake-audio-capture=${microphoneWav}`]
    : ["--use-fake-ui-for-media-stream=deny"];
  const args = [...OFFLINE, "--use-fake-device-for-media-stream", ...microphone];
  const browser = await chromium.launch({ executablePath: CHROMIUM, args });
  const page = await browser.newPage({
    viewport: { width: 360, height: 640 },
    reducedMotion: "reduce",
  });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (message) => /Security Policy/.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.goto(url);
  return Object.assign(page, {
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    shows: (selector, text) => until(async () => (await page.textContent(selector)).includes(text)),
    async [Symbol.asyncDispose]() {
      await browser.close();
      assert.deepEqual(faults, []);
    },
  });
}

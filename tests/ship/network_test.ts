import assert from "node:assert/strict";
import { join } from "node:path";
import { startPlatformSim } from "../../lib/sim/platform/mod.ts";
import { systemProgram } from "../support/programs.ts";
import { programCommand, Sandbox } from "../support/sandbox.ts";

const LOOPBACK = { hostname: "127.0.0.1", port: 0, onListen() {} };
const healthy = () => Response.json({ status: "ok" });
const health = (box, url, env) =>
  box.run("molecule", ["platform", "health", "--api-url", url], { env });

Deno.test("requests go through a proxy, except to loopback and NO_PROXY hosts", async () => {
  const proxied = [];
  await using proxy = Deno.serve(LOOPBACK, ({ url }) => (proxied.push(url), healthy()));
  await using platform = startPlatformSim();
  await using box = new Sandbox({
    HTTP_PROXY: `http://127.0.0.1:${proxy.addr.port}`,
    NO_PROXY: "",
  });
  assert.equal((await health(box, "http://platform.invalid")).code, 0);
  assert.ok(proxied.splice(0).includes("http://platform.invalid/health"));
  assert.equal((await health(box, platform.url)).code, 0);
  assert.equal((await box.run("molecule", ["demo"])).code, 0);
  assert.deepEqual(proxied, []);
  // This spelling of the simulator's address is not among those that are exempt unasked.
  const mapped = platform.url.replace("127.0.0.1", "[::ffff:7f00:1]");
  await health(box, mapped, { NO_PROXY: "::ffff:7f00:1" });
  assert.deepEqual(proxied, []);
  await health(box, mapped);
  assert.ok(proxied.length);
});

const openssl = systemProgram("openssl");

Deno.test(
  "a company CA works, and without it the error says how to set it",
  { ignore: !openssl },
  async () => {
    await using box = new Sandbox();
    const issue = (name, extra) =>
      `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${extra}`;
    const leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 " +
      "-addext basicConstraints=CA:FALSE";
    for (const line of [issue("ca", "-days 2"), issue("site", leaf)]) {
      assert.equal((await box.spawn(openssl, line.split(" ")).finished).code, 0);
    }
    const [cert, key] = ["site.pem", "site.key"].map((name) =>
      Deno.readTextFileSync(join(box.cwd, name))
    );
    await using server = Deno.serve({ ...LOOPBACK, cert, key }, healthy);
    const url = `https://127.0.0.1:${server.addr.port}`;
    const refused = await health(box, url);
    assert.deepEqual([refused.code, /DENO_CERT/.test(refused.stderr)], [1, true], refused.stderr);
    assert.equal((await health(box, url, { DENO_CERT: join(box.cwd, "ca.pem") })).code, 0);
  },
);

Deno.test("one host's permissions suffice, and a missing one is named on one line", async () => {
  await using platform = startPlatformSim();
  await using box = new Sandbox({
    MOLECULE_API_URL: platform.url,
    MOLECULE_API_KEY: platform.adminToken,
  });
  const { command, args } = programCommand("molecule");
  const run = (flags, ...words) => {
    const rest = args.slice(1).filter((arg) => !arg.startsWith("--allow-"));
    return box.spawn(command, ["run", ...flags, ...rest, ...words]).finished;
  };
  const tight = ["--allow-env", "--allow-read", `--allow-net=${new URL(platform.url).host}`];
  assert.equal((await run(tight, "workspace", "list")).code, 0);
  const cases = [
    ["--allow-net", tight, "platform", "health", "--api-url", "http://127.0.0.1:2"],
    ["--allow-write", tight, "init"],
    ...tight.map((
      flag,
    ) => [flag.split("=")[0], tight.filter((other) => other !== flag), "workspace", "list"]),
  ];
  for (const [missing, ...rest] of cases) {
    const { code, stderr } = await run(...rest);
    assert.equal(code, 1);
    assert.match(stderr, new RegExp(`^molecule: .*${missing}.*\n$`));
  }
});

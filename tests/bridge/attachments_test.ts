import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { Uploads } from "../../lib/bridge/attachment_uploads.ts";
import { openAttachments } from "../../lib/bridge/attachments.ts";
import { WorkspaceClient } from "../../lib/platform/workspace_client.ts";
import { exists } from "../../lib/system/files.ts";
import { ROOT } from "../support/programs.ts";
import { Sandbox } from "../support/sandbox.ts";
import { until } from "../support/waiting.ts";
import { Team } from "./team.ts";

const { signal } = new AbortController();

function attachmentsOf({ platform, me, box }, backend = {}) {
  const client = new WorkspaceClient({ apiUrl: platform.url, workspaceId: me.id, token: me.token });
  return openAttachments(client, backend, join(box.home, "agent"));
}

Deno.test("a proxy's page is never taken for the file, and only what failed is fetched again", async () => {
  await using team = new Team();
  const { platform, me } = team;
  const files = ["first", "second"].map((text) => platform.storeUpload(me.id, "data.csv", text));
  const match = new RegExp(files[1].uri.split("/")[1]);
  for (const proxy of [200, 404]) platform.inject({ match, proxy, times: 1 });
  let downloads = 0;
  platform.onRequest(({ path }) => downloads += path.endsWith("/content"));
  const bridge = await team.connect();
  team.say("read these", { files });
  const { attachments } = await until(() => bridge.turns[0]);
  assert.deepEqual(attachments.map(({ path }) => Deno.readTextFileSync(path)), ["first", "second"]);
  const folder = dirname(attachments[0].path);
  const counts = [folder, dirname(folder)].map((path) => [...Deno.readDirSync(path)].length);
  assert.deepEqual([downloads, ...counts], [4, 2, 1]);
});

Deno.test("each conversation has its own place, and cannot name another's upload", async () => {
  await using team = new Team();
  const file = team.platform.storeUpload(team.me.id, "payroll.csv", "1,2");
  const inline = { name: "a.txt", text: "a" };
  const named = {
    directory: team.box.cwd,
    attachmentDirectory: (name) => join(team.box.tmp, name),
  };
  for (const backend of [{}, named]) {
    const attachments = attachmentsOf(team, backend);
    const users = await attachments.save([file], signal, { messageId: "1", conversation: "user" });
    const peers = await attachments.save([file, inline], signal, {
      messageId: "2",
      conversation: "peer",
    });
    assert.match(peers.missing.join(), /payroll.csv.*another conversation/);
    const places = [users, peers].map(({ attachments }) => dirname(dirname(attachments[0].path)));
    assert.notEqual(...places);
    if (backend === named) {
      assert.deepEqual(places, ["user", "peer"].map(named.attachmentDirectory));
    }
  }
  assert.deepEqual([...Deno.readDirSync(team.box.cwd)], []);
});

Deno.test("a peer cannot have the agent read a file that it sent to the user", async () => {
  await using team = new Team();
  const { platform, me } = team;
  const attachments = attachmentsOf(team);
  const pushed = { name: "b", uri: await attachments.uploads.keep(new File(["b"], "b")) };
  const [sent, other] = ["a", "c"].map((name) => platform.storeUpload(me.id, name, name));
  const client = new WorkspaceClient({ apiUrl: platform.url, workspaceId: me.id, token: me.token });
  await client.notify("Your files", { attachments: [sent, pushed] });
  const saved = await attachments.save([sent, pushed, other], signal, {
    messageId: "1",
    conversation: "peer",
  });
  assert.deepEqual(saved.attachments.map(({ path }) => Deno.readTextFileSync(path)), ["c"]);
});

Deno.test("a claim on an upload that a full disk spoils does not lock its sender out", async () => {
  await using box = new Sandbox();
  const [id, module] = [crypto.randomUUID(), join(ROOT, "lib/bridge/attachment_uploads.ts")];
  const claim = `import { Uploads } from ${JSON.stringify(module)};
    await new Uploads(".").claim("${id}", "peer")`;
  const fullDisk = ["-c", `trap '' XFSZ; ulimit -f 0; exec "$@"`, "sh"];
  const { stderr } = await box.spawn("sh", [...fullDisk, Deno.execPath(), "eval", claim]).finished;
  assert.match(stderr, /File too large/);
  assert.equal(await new Uploads(box.cwd).claim(id, "peer"), true);
});

Deno.test("a peer's file costs one look at the log, however long that is", async () => {
  await using team = new Team();
  const { platform, me } = team;
  for (let count = 0; count < 2000; count++) team.say("earlier");
  const file = platform.storeUpload(me.id, "a", "a");
  let looks = 0;
  platform.onRequest(({ path }) => looks += path.includes("/activity"));
  const owner = { messageId: "1", conversation: "peer" };
  const { attachments } = await attachmentsOf(team).save([file], signal, owner);
  assert.deepEqual([attachments.length, looks], [1, 1]);
});

Deno.test("files are deleted after seven days, by a later run too, and the owner's are not", async () => {
  await using team = new Team();
  const age = (path, days) => Deno.utimeSync(path, 0, Date.now() / 1000 - days * 86_400);
  const owners = join(team.box.cwd, "molecule-attachments", "2026-01-01-notes");
  Deno.mkdirSync(owners, { recursive: true });
  age(owners, 100);
  for (const backend of [{}, { directory: team.box.cwd }]) {
    const earlier = attachmentsOf(team, backend);
    const folders = [];
    for (const days of [6.9, 7.1]) {
      const saved = await earlier.save(
        [{
          name: "a",
          text: "a",
        }],
        signal,
        { messageId: `${days}`, conversation: "user" },
      );
      const upload = await earlier.uploads.find(await earlier.uploads.keep(new File(["b"], "b")));
      for (const { path } of [saved.attachments[0], upload]) {
        folders.push(dirname(path));
        age(dirname(path), days);
      }
    }
    await attachmentsOf(team, backend).prune();
    assert.deepEqual([...folders, owners].map((path) => exists(path)), [
      true,
      true,
      false,
      false,
      true,
    ]);
  }
});

import type { Command } from "commander";
import type { Context, Permission } from "../../context.ts";
import { action } from "../action.ts";

const config = () => import("./config.ts");
const login = () => import("./login.ts");

const KEY = "api_url, org_id, output, runtime_url or verbose";

export function addSettingsCommands(program: Command, context: Context): void {
  /** These work on the file itself, so a fault in it must not stop them. */
  const onFile = (unneeded: Permission[], name: "set" | "view" | "init") =>
    async function (this: Command) {
      context.drop(...unneeded);
      await (await import("./config_file.ts"))[name](context, this.optsWithGlobals(), this.args);
    };
  const addInit = (parent: Command) =>
    parent.command("init").description("Write a commented molecule.yaml in this directory")
      .option("-f, --force", "replace an existing file")
      .action(onFile(["net", "run"], "init"));

  program.command("login")
    .description("Save an admin or organisation key, read from stdin or a hidden prompt")
    .option("--org-id <id>", "the organisation, on a hosted platform")
    .action(action(context, ["run"], login, "login"));
  program.command("logout").description("Remove the saved key")
    .option("--all", "also remove this platform's saved workspace tokens")
    .action(action(context, ["net", "run"], login, "logout"));

  const group = program.command("config").description("View and change settings");
  group.command("list").description("List the settings, and where each comes from")
    .action(action(context, ["write", "net", "run"], config, "list"));
  group.command("get").description("Print one setting")
    .argument("<key>", KEY)
    .action(action(context, ["write", "net", "run"], config, "get"));
  group.command("set").description("Store a setting in ~/.config/molecule.yaml")
    .argument("<key>", KEY)
    .argument("<value>", 'its value, or "" for the default')
    .action(onFile(["net", "run"], "set"));
  addInit(group);
  group.command("view").description("Print the config file in use")
    .action(onFile(["write", "net", "run"], "view"));
  addInit(program);
}

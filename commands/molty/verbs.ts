import { Argument, type Command } from "commander";
import { GESTURES, MOODS } from "../../lib/device/vocabulary.ts";
import { usageError } from "../../lib/system/errors.ts";
import { parseDuration } from "../../lib/system/time.ts";
import type { Context } from "../context.ts";
import type * as Actions from "./actions.ts";

const DECIMAL = /^[-+]?\d+(\.\d+)?$/;

/** Its range is for the operation's schema to judge. */
function number(label: string): (text: string) => number {
  return (text) => {
    if (DECIMAL.test(text.trim())) return Number(text);
    throw usageError(`${label} must be a number, not ${JSON.stringify(text)}`);
  };
}

function seconds(label: string): (text: string) => number {
  return (text) => DECIMAL.test(text) ? Number(text) : parseDuration(text, label) / 1000;
}

const FLAG_OF_ARGUMENT = new Map([
  ...["wpm", "wav", "voice", "ms", "say", "title", "n", "timeline", "since", "max"]
    .map((name): [string, string] => [name, `--${name}`]),
  ["hold_s", "--hold"],
  ["timeout_s", "--wait"],
  ["link_code", "--code"],
  ["agent_name", "--name"],
  ["options", "choices"],
]);

/** A schema's complaint, with each argument called what it is on the command line. */
export function inFlagTerms(message: string): string {
  return message.replace(
    /(?<=^|; )(\w+)(?:\.\d+)?:/g,
    (label, name: string) => FLAG_OF_ARGUMENT.get(name) ?? label,
  );
}

/** Adds the verbs that act on a device. */
export function addVerbs(program: Command, context: Context): void {
  const verb = (name: keyof typeof Actions, description: string) =>
    program.command(name).description(description).action(async function (this: Command) {
      const actions = await import("./actions.ts");
      await actions[name](this.optsWithGlobals() as never, context, this.processedArgs as never);
    });

  verb("status", "Report the device's firmware, Wi-Fi, creature and IMU");
  verb("creature", "List the creatures, or switch to one")
    .argument("[name]", "the creature to switch to");
  verb("mood", "Set the face until it is changed")
    .addArgument(new Argument("<mood>", "the expression").choices(MOODS))
    .option("--hold <time>", "go idle after this long: seconds, or such as 5m", seconds("--hold"));
  verb("act", "Perform a gesture")
    .addArgument(new Argument("<gesture>", "the movement").choices(GESTURES));
  verb("show", "Show text word by word, and return once its last page has started")
    .argument("[text...]", "up to 16 KiB; read from stdin if omitted or -")
    .option("--wpm <n>", "words a minute, 100 to 800 (default: 300)", number("--wpm"));
  verb("say", "Speak text or play a WAV file, and put the face back")
    .argument("[text...]", "up to 16 KiB")
    .option("--wav <file>", "play this instead, or stdin with -; up to 100 MB (direct only)")
    .option("--voice <name>", "one of the relay's voices");
  verb("listen", "Record from the microphone, and transcribe with --stt-cmd or the relay")
    .option(
      "--ms <n>",
      "the length, 1 to 10000 (default: 4000); with --until-silence or the relay, a ceiling of " +
        "up to 30000",
      number("--ms"),
    )
    .option("--until-silence", "stop when the speaker does")
    .option("--out <file>", "save the recording here, not in a temporary file (direct only)")
    .option("--force", "let --out replace a file");
  verb("ask", "Put choices on the screen and print the one that is tapped (relay only)")
    .argument("<choices...>", "one to five labels; eight characters fit every screen")
    .option("--say <text>", "a question to say aloud")
    .option("--title <text>", "a heading of up to 40 characters")
    .option("--wait <time>", "how long to wait, up to 120 seconds (default: 30)", seconds("--wait"))
    .option("--voice <name>", "one of the relay's voices");
  verb("volume", "Set the speaker's volume")
    .argument("<level>", "0 (mute) to 21", number("The volume"));
  verb("imu", "Read the accelerometer and gyroscope once");
  verb("events", "Print IMU frames, or the relay's events, one JSON object a line")
    .option("--n <count>", "stop after this many (default: 0, never)", number("--n"))
    .option("--exec <command>", "run a shell command for each, with its JSON on stdin");
  verb("pair", "Get a token from the relay and save it")
    .requiredOption("--code <code>", "the link code on the device's console")
    .option("--name <name>", "how the owner will see this agent", "molty");
  verb("diag", "Report frame times, memory and tasks")
    .option("--timeline <seconds>", "add this much history, up to 180", number("--timeline"));
  verb("log", "Print the device's log")
    .option("--since <line>", "start at this line number", number("--since"))
    .option("--max <bytes>", "1024 to 32768 (default: 12288)", number("--max"))
    .option("--follow", "keep printing new lines, through reboots");
}

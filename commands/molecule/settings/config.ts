import { readConfig } from "../../../lib/platform/config_file.ts";
import { SETTING_KEYS, settingKey, SETTINGS } from "../../../lib/platform/settings.ts";
import { excerpt } from "../../../lib/system/text.ts";
import type { Session } from "../session.ts";

export async function list(session: Session): Promise<void> {
  const { settings, file } = session;
  const all = SETTING_KEYS.map((key) => ({ key, ...settings[key] }));
  await session.print(all, () =>
    session.table(
      ["KEY", "VALUE", "SOURCE"],
      all.map(({ key, value, source, from }) => [key, value, from ? `${source} ${from}` : source]),
    ));
  for (const [key, { line }] of file ? await readConfig(file.path) : []) {
    if (Object.hasOwn(SETTINGS, key)) continue;
    session.note(`${file?.path}:${line}: ${excerpt(key, 40)} is not a setting, and is ignored`);
  }
}

export async function get(session: Session, name: string): Promise<void> {
  const key = settingKey(name);
  const setting = session.settings[key];
  await session.print({ key, ...setting }, () => session.words(setting.value));
}

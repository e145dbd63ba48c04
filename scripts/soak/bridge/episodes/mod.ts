/** The faults that need a workspace of their own. They meet the same faulty platform, and kills. */

import { sleep } from "../../../../lib/system/time.ts";
import type { Campaign, Episode } from "../campaign.ts";
import { OUTAGES } from "../faults.ts";
import { firstAgentAnswersAll, laterAgentHoldsOlder } from "./first_start.ts";
import { largeMessagesStayCheap, parallelSettingsAllStay, unreadLogStopsNothing } from "./load.ts";
import { pushModeSurvivesAMove } from "./push_mode.ts";
import {
  deletedWorkspaceIsRefused,
  earlyFailureClears,
  owedAnswerIsPassedOver,
} from "./reports.ts";
import { askingLoopStops, cutOffTurnRepeatsNothing, delegationsGoOn } from "./teamwork.ts";

export const EPISODES: Episode[] = [
  firstAgentAnswersAll,
  laterAgentHoldsOlder,
  cutOffTurnRepeatsNothing,
  delegationsGoOn,
  askingLoopStops,
  pushModeSurvivesAMove,
  owedAnswerIsPassedOver,
  deletedWorkspaceIsRefused,
  earlyFailureClears,
  largeMessagesStayCheap,
  unreadLogStopsNothing,
  parallelSettingsAllStay,
];

/** Runs an episode, with one outage at a moment in its first second. */
export async function runEpisode(campaign: Campaign, episode: Episode): Promise<void> {
  const { random } = campaign;
  const outage = OUTAGES[Math.floor(random() * OUTAGES.length)]!;
  const ends = await Promise.allSettled([
    episode(campaign),
    sleep(random() * 1000).then(() => outage(campaign)),
  ]);
  const failure = ends.find((end) => end.status === "rejected");
  if (failure) throw new Error(`${episode.name}, while ${outage.name}`, { cause: failure.reason });
}

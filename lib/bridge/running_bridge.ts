import type { TurnUsage } from "../agent/backend.ts";
import type { TurnRunner } from "../agent/runner.ts";
import { addUsage } from "../agent/usage.ts";
import type { WorkspaceClient } from "../platform/workspace_client.ts";
import { Credentials } from "../policy/credentials.ts";
import { messageOf, MolkitError } from "../system/errors.ts";
import { TaskGroup } from "../system/task_group.ts";
import { linkedAbort, onAbort } from "../system/time.ts";
import { type Attachments, openAttachments } from "./attachments.ts";
import { controlsOf } from "./controls.ts";
import { Delivery } from "./delivery.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { Emit } from "./events.ts";
import { Heartbeat } from "./heartbeat.ts";
import { IdlePace } from "./idle_pace.ts";
import { peerOf } from "./inbound.ts";
import { Intake } from "./intake.ts";
import type { Entry } from "./journal.ts";
import { LoopGuard } from "./loop_guard.ts";
import { NOTICE } from "./notices.ts";
import { countOlderMessages } from "./older_messages.ts";
import { type BridgeOptions, DEFAULT_TIMING, type Timing } from "./options.ts";
import { Delegators } from "./peer_kinds.ts";
import { type PollOptions, pollSource } from "./poll_source.ts";
import { pushSource } from "./push_source.ts";
import { messageRetries, withRetries } from "./retry.ts";
import type { Source, SourceContext } from "./source.ts";
import type { StateKeeper } from "./state_keeper.ts";
import { Teamwork } from "./teamwork.ts";
import { everyTick } from "./ticker.ts";
import { Worker } from "./worker.ts";
import { Workload } from "./workload.ts";
import { agentCard, findWorkspace } from "./workspace.ts";

const EXPIRY_MS = 3_600_000;

type Options = Omit<BridgeOptions, "backend"> & { intervalMs: number };
type Workspace = PollOptions["workspace"];

/** Joins a bridge's parts, and takes them from registration to the last heartbeat. */
export class RunningBridge implements Disposable {
  readonly #cleanup = new DisposableStack();
  readonly #workload = new Workload();
  readonly #chores = new TaskGroup(() => new MolkitError("cancelled", "The bridge has ended"));
  readonly #options: Options;
  readonly #timing: Timing;
  readonly #stop: AbortController;
  readonly #halt: AbortController;
  readonly #pace: IdlePace;
  readonly #credentials: Credentials;
  readonly #attachments: Attachments;
  readonly #heartbeat: Heartbeat;
  readonly #dispatcher: Dispatcher;
  readonly #teamwork: Teamwork;
  readonly #intake: Intake;
  #source: Source | undefined;
  #failure: unknown;
  #usage: TurnUsage | undefined;
  #expiredAt = -Infinity;

  constructor(
    readonly client: WorkspaceClient,
    readonly state: StateKeeper,
    readonly runner: TurnRunner,
    options: Options,
  ) {
    const { journal, paths } = state;
    const timing = this.#timing = { ...DEFAULT_TIMING, ...options.timing };
    this.#options = options;
    this.#stop = this.#cleanup.use(linkedAbort(options.signal, options.forceSignal));
    this.#halt = this.#cleanup.use(linkedAbort(options.forceSignal));
    this.#cleanup.use(onAbort(this.#halt.signal, () => runner.shutDown()));
    this.#pace = new IdlePace(options);
    this.#credentials = new Credentials({ env: {}, workspace: options });
    this.#attachments = openAttachments(client, runner.backend, paths.agent);
    const [emit, fail, stop, halt] = [this.#emit, this.#fail, this.#stop.signal, this.#halt.signal];
    this.#heartbeat = new Heartbeat({
      client,
      emit,
      workload: this.#workload,
      periodMs: timing.heartbeatMs,
      pace: this.#pace,
      isFailing: () => this.#source!.isFailing(),
      onSecret: (secret) => this.#source!.useSecret?.(secret),
    });
    const retrying = messageRetries(emit, stop, () => this.#heartbeat.platformIsUp);
    const shared = { client, journal, runner, emit, fail, retrying, stop, halt };
    const guard = new LoopGuard();
    const delivery = new Delivery({
      ...shared,
      timing,
      intercept: (entry, outcome) => {
        const handedOver = this.#source!.handOver?.(entry, outcome) ?? false;
        if (peerOf(entry.sender)) guard.replied(entry.sender, !handedOver);
        return handedOver;
      },
    });
    const worker = new Worker({
      ...shared,
      delivery,
      attachments: this.#attachments,
      credentials: this.#credentials,
      onApproval: options.onApproval,
      newestRow: () => this.#source!.newestRow?.(),
      onStart: (entry) => this.#source!.onStart?.(entry),
      onText: options.push && ((entry, text) => this.#source!.onText?.(entry, text)),
      onTask: (id) => this.#teamwork.onTask(id),
    });
    const dispatcher = this.#dispatcher = new Dispatcher({ ...shared, worker, delivery });
    const teamwork = this.#teamwork = new Teamwork({
      ...shared,
      signal: stop,
      admit: (message) => this.#intake.admit([message], false),
      isBusy: (conversation) => dispatcher.isBusy(conversation),
    });
    const delegators = new Delegators(client, stop);
    const track = (work: Promise<void>) => this.#track(work);
    this.#intake = new Intake({
      ...shared,
      workspaceId: client.id,
      dispatcher,
      teamwork,
      guard,
      delegators,
      track,
    });
  }

  [Symbol.dispose](): void {
    this.#cleanup.dispose();
  }

  /** `known` is the workspace, if the caller has just inspected it. */
  async run(known: Workspace | undefined): Promise<void> {
    const { journal } = this.state;
    const heartbeat = this.#heartbeat;
    const platformIsUp = () => heartbeat.hasBeaten && heartbeat.platformIsUp;
    using controls = controlsOf({ journal, dispatcher: this.#dispatcher, platformIsUp });
    this.#options.onControl?.(controls);

    const workspace = await this.#check(known);
    await using source = this.#source = await this.#openSource(workspace);
    await this.#register(source);
    const { name, status } = workspace;
    this.#emit({ event: "connected", name, status, listening: source.listening });
    const count = countOlderMessages(journal);
    if (count) this.#emit({ event: "older_held", count });

    this.#dispatcher.resume();
    using _ticks = everyTick(() => this.#guarded(() => this.#tick()));
    const loops = [source.run(heartbeat), heartbeat.run(this.#stop.signal)];
    await Promise.all(loops.map((loop) => loop.catch(this.#fail)));
    await this.#drain();
    this.#guarded(() => journal.file.scrub());
    if (this.#failure) throw this.#failure;
  }

  /** Registering with a revoked token would be given a new one, so the token is tried first. */
  async #check(known: Workspace | undefined): Promise<Workspace> {
    const { client } = this;
    const { signal } = this.#stop;
    const retrying = { emit: this.#emit, signal };
    const workspace = known ??
      await withRetries("connect", () => findWorkspace(client, signal), retrying);
    await withRetries("connect", () => client.checkToken(signal), retrying);
    await this.runner.backend.prepare?.(signal);
    return workspace;
  }

  async #openSource(workspace: Workspace): Promise<Source> {
    const { client, state, runner: { backend } } = this;
    const { push, intervalMs, sinceSecs } = this.#options;
    const context: SourceContext = {
      client,
      backend,
      intervalMs,
      paths: state.paths,
      cursor: state.cursor,
      journal: state.journal,
      attachments: this.#attachments,
      timing: this.#timing,
      emit: this.#emit,
      fail: this.#fail,
      signal: this.#stop.signal,
      card: await agentCard(backend),
      admit: (messages, backlog) => this.#intake.admit(messages, backlog),
      cancel: (entry) => this.#cancel(entry),
    };
    return push ? await pushSource(context, push) : await pollSource(context, {
      workspace,
      sinceSecs,
      pace: this.#pace,
      save: (cursor) => state.saveCursor(cursor),
      onPlatformEvent: (event, payload) => {
        if (event === "SESSION_RESET") {
          this.#intake.onNewSession(Date.parse(String(payload.chat_session_started_at)));
        }
        if (/^DELEGATION_(COMPLETE|FAILED)$/.test(event)) {
          this.#track(this.#teamwork.onTaskEnded(payload));
        }
      },
    });
  }

  async #register(source: Source): Promise<void> {
    const { client } = this;
    const { signal } = this.#stop;
    const register = () => client.register(source.registration, signal);
    const grant = await withRetries("register", register, { emit: this.#emit, signal });
    if (grant.platform_inbound_secret) source.useSecret?.(grant.platform_inbound_secret);
    if (!grant.auth_token) return;
    client.connection.useToken(grant.auth_token);
    this.#credentials.add(grant.auth_token);
    await this.#options.onToken?.(grant.auth_token);
  }

  async #drain(): Promise<void> {
    const error = this.#failure ? messageOf(this.#failure) : undefined;
    this.#emit({ event: "stopping", turns: this.#workload.turns, error, usage: this.#usage });
    this.runner.drain();
    const overdue = setTimeout(() => this.#halt.abort(), this.#timing.drainMs);
    await this.#dispatcher.idle();
    clearTimeout(overdue);
    await this.#chores.close();
    await this.#heartbeat.signOff();
    // Progress lines may still be on their way.
    this.#halt.abort();
  }

  #tick(): void {
    const { journal } = this.state;
    this.#restoreState();
    // A watcher takes a while to set up, so that is kept out of the start.
    if (!this.state.isWatched) this.state.watch(() => this.#guarded(() => this.#restoreState()));
    if (journal.file.changedElsewhere()) {
      this.#intake.asking.restart();
      this.#dispatcher.resume();
    }
    if (performance.now() - this.#expiredAt > EXPIRY_MS) {
      this.#expiredAt = performance.now();
      journal.expire();
      this.#track(
        this.#attachments.prune().catch((error) => {
          this.#emit({ event: "warning", message: `Old attachments remain: ${messageOf(error)}` });
        }),
      );
    }
    journal.file.scrub();
    this.#heartbeat.refresh();
    if (!this.#stop.signal.aborted) {
      const teamwork = this.#teamwork;
      for (const work of [...teamwork.resumeCorrections(), ...teamwork.lookForAnswers()]) {
        this.#track(work);
      }
    }
  }

  #restoreState(): void {
    const { state } = this;
    if (!state.restore()) return;
    if (state.cursor) this.#track(state.saveCursor(state.cursor));
    const message =
      `The state in ${this.#options.stateDirectory} was removed while the bridge ran. ` +
      "The journal has been written anew, but the agent may have lost its conversations";
    this.#emit({ event: "warning", message });
  }

  #cancel({ id, sender }: Entry): boolean {
    const { journal } = this.state;
    const entry = journal.get(id);
    if (entry?.state !== "received") return false;
    journal.cancel(entry, entry.running ? NOTICE.stopped : NOTICE.cancelled);
    this.#dispatcher.endCancelledTurns();
    this.#dispatcher.wake(sender);
    return true;
  }

  #track(work: Promise<void>): void {
    this.#chores.track(work.catch(this.#fail));
  }

  #guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#fail(error);
    }
  }

  readonly #emit: Emit = (event) => {
    this.#workload.observe(event);
    if ("id" in event && "usage" in event && event.usage) {
      this.#usage = addUsage(this.#usage, event.usage);
    }
    this.#options.onEvent?.(event);
  };

  readonly #fail = (error: unknown): void => {
    this.#failure ??= error;
    this.#stop.abort();
  };
}

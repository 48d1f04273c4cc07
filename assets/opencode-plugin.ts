// apiary's plugin for OpenCode 1 and 2. `apiary install` writes this file; do not edit it.
//
// It passes lifecycle events to apiary-hook and carries out the answers. To OpenCode every
// exception is a denial and no hook is too slow, so this throws only to deny and keeps its own time.
// Export nothing else: OpenCode drops a plugin with a named export that is not a function.

import { spawn } from "node:child_process"
import { randomBytes } from "node:crypto"
import { mkdirSync, readFileSync, unlinkSync, watch } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

const HOOK: string[] = ["apiary-hook", "opencode"]
const TOOLS = new RegExp("")
const TIMEOUT_MS = 3000

type Answer = { deny?: string; context?: string; warning?: string; extend?: string }

function runHook(event: string, payload: object): Promise<Answer> {
  return new Promise<Answer>((resolve) => {
    const [program, dialect, ...options] = HOOK
    const child = spawn(program, [dialect, event, ...options], {
      stdio: ["pipe", "pipe", "ignore"],
      windowsHide: true,
    })
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      finish("")
    }, TIMEOUT_MS)
    const finish = (output: string) => {
      clearTimeout(timer)
      try {
        resolve(JSON.parse(output) ?? {})
      } catch {
        resolve({})
      }
    }
    let output = ""
    child.stdout.on("data", (chunk) => (output += chunk))
    child.on("close", () => finish(output))
    child.on("error", () => finish(""))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).catch(() => ({}))
}

/** The sessions of one folder. */
class Sessions {
  parents = new Map<string, string | undefined>()
  queues = new Map<string, Promise<Answer>>()
  cwd: string
  warn: (text: string) => void

  constructor(cwd: string, warn: (text: string) => void = () => {}) {
    this.cwd = cwd
    this.warn = warn
  }

  /** Waits for the session's earlier events, and holds up no later ones. */
  async ask(event: string, sessionID: string, details: object = {}): Promise<Answer> {
    if (!this.parents.has(sessionID)) this.parents.set(sessionID, undefined)
    await this.queues.get(sessionID)
    return this.send(event, sessionID, details)
  }

  /** Keeps its place in line, since OpenCode does not wait for all its handlers. */
  tell(event: string, sessionID: string, details: object = {}): Promise<Answer> {
    const before = this.queues.get(sessionID) ?? Promise.resolve({})
    const sent = before.then(() => this.send(event, sessionID, details))
    this.queues.set(sessionID, sent)
    return sent
  }

  async endAll() {
    await Promise.all([...this.parents.keys()].map((id) => this.tell("dispose", id)))
  }

  async send(event: string, sessionID: string, details: object): Promise<Answer> {
    const parentID = this.parents.get(sessionID)
    const payload = { ...details, sessionID, parentID, cwd: this.cwd, pid: process.pid }
    const answer = await runHook(event, payload)
    if (answer.warning) await safely(this.warn)(answer.warning)
    return answer
  }
}

function safely<Args extends unknown[], Result>(work: (...args: Args) => Result) {
  return async (...args: Args) => {
    try {
      return await work(...args)
    } catch {
      return undefined
    }
  }
}

/** Makes a before-tool hook, which throws the denial that `decide` returns and nothing else. */
function denying<Args extends unknown[]>(decide: (...args: Args) => Promise<Answer | undefined>) {
  return async (...args: Args) => {
    const answer = await safely(decide)(...args)
    if (answer?.deny) throw new Error(answer.deny)
  }
}

/** A copy for the user and a copy in the project both load. Only the first may serve a folder. */
function isFirstCopy(folder: string): boolean {
  const served: Map<string, string> = ((globalThis as any)[Symbol.for("apiary")] ??= new Map())
  const copy = import.meta.url.split("?")[0]
  if (!served.has(folder)) served.set(folder, copy)
  return served.get(folder) === copy
}

/** apiary's waker leaves a file named after a session, with the line that is to wake it. */
function onWake(isOurs: (id: string) => boolean, wake: (id: string, text: string) => unknown) {
  const given = HOOK.at(-2) === "--home" ? HOOK.at(-1) : undefined
  const folder = join(process.env.APIARY_HOME || given || join(homedir(), ".apiary"), "wakes")
  const take = async (_: string, name: string | null) => {
    const id = name?.endsWith(".wake") ? name.slice(0, -".wake".length) : ""
    if (!isOurs(id)) return
    const text = readFileSync(join(folder, name!), "utf8")
    unlinkSync(join(folder, name!))
    await wake(id, text)
  }
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  watch(folder, safely(take)).on("error", () => {}).unref()
}

const VERSION_1_EVENTS = ["session.compacted", "session.deleted", "permission.asked", "permission.replied"]

function version1(ctx: any) {
  const toast = (message: string) => ctx.client.tui.showToast({ body: { message, variant: "warning" } })
  const sessions = new Sessions(ctx.directory, (text) => void safely(toast)(text))
  const interrupted = new Set<string>()
  // Without these, a turn that is extended in Plan mode would go on as Build, and could write.
  const manners = new Map<string, object>()
  const prompt = (id: string, text: string) =>
    ctx.client.session.promptAsync({ path: { id }, body: { ...manners.get(id), parts: [{ type: "text", text }] } })
  void safely(onWake)((id) => manners.has(id), prompt)
  const onIdle = async (id: string) => {
    // `opencode run` exits before the model would see another prompt.
    const continued = interrupted.has(id) || !manners.has(id) || process.argv.includes("run")
    const { extend } = await sessions.tell("session.idle", id, { continued })
    if (extend) await prompt(id, extend)
  }
  return {
    "chat.message": safely(async ({ sessionID }: any, output: any) => {
      interrupted.delete(sessionID)
      const { agent, model, tools, variant = model?.variant } = output.message
      manners.set(sessionID, { agent, model, tools, variant })
      const typed = output.parts.filter((part: any) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part: any) => part.text).join("\n")
      const { context } = await sessions.ask("chat.message", sessionID, { prompt })
      if (!context) return
      // Parts are ordered by id, so this one extends the id of the prompt's last part.
      const id = (output.parts.at(-1)?.id ?? "prt_") + randomBytes(4).toString("hex")
      const messageID = output.message.id
      output.parts.push({ id, sessionID, messageID, type: "text", text: context, synthetic: true })
    }),
    "tool.execute.before": denying(async ({ tool, sessionID }: any, output: any) => {
      if (!TOOLS.test(tool)) return
      if (tool.startsWith("apiary_")) output.args._opencode_session = sessionID
      return sessions.ask("tool.execute.before", sessionID, { tool, input: output.args })
    }),
    "tool.execute.after": safely(async ({ tool, sessionID, args }: any, output: any) => {
      if (!TOOLS.test(tool)) return
      const { context } = await sessions.tell("tool.execute.after", sessionID, { tool, input: args })
      if (!context) return
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: context })
      else output.output += `\n\n${context}`
    }),
    "shell.env": safely(({ sessionID }: any, output: any) => {
      if (sessionID) output.env.OPENCODE_SESSION_ID = sessionID
    }),
    event: safely(async ({ event: { type, properties } }: any) => {
      const { sessionID, info, part } = properties
      if (type === "session.created") sessions.parents.set(info.id, info.parentID)
      else if (!sessions.parents.has(sessionID)) return
      else if (type === "session.error") interrupted.add(sessionID)
      else if (type === "session.idle") await onIdle(sessionID)
      else if (VERSION_1_EVENTS.includes(type)) await sessions.tell(type, sessionID)
      else if (type === "message.part.updated" && part.state?.status === "error" && TOOLS.test(part.tool))
        await sessions.tell(type, sessionID, { tool: part.tool, input: part.state.input })
    }),
    dispose: safely(() => sessions.endAll()),
  }
}

const VERSION_2_EVENTS = [
  "session.execution.interrupted",
  "session.execution.failed",
  "session.compaction.ended",
  "session.deleted",
]

async function version2(ctx: any) {
  const sessions = new Sessions(ctx.location.directory)

  const onPrompt = async ({ sessionID, prompt }: any) => {
    const session = await safely(() => ctx.session.get({ sessionID }))()
    sessions.parents.set(sessionID, session?.parentID)
    const { context } = await sessions.ask("session.prompt", sessionID, { prompt: prompt?.text })
    // A message of its own: added to the prompt, agents' words would pass for the person's.
    if (context) await ctx.session.synthetic({ sessionID, text: context, resume: false })
  }
  const beforeTool = async ({ tool, sessionID, input }: any) =>
    TOOLS.test(tool) ? sessions.ask("tool.execute.before", sessionID, { tool, input }) : undefined
  const afterTool = async ({ tool, sessionID, input, status, result }: any) => {
    if (!TOOLS.test(tool)) return
    const { context } = await sessions.tell("tool.execute.after", sessionID, { tool, input, status })
    if (context) result.content.push({ type: "text", text: context })
  }
  const onIdle = async ({ sessionID }: any) => {
    const { extend } = await sessions.tell("session.experimental.idle", sessionID)
    if (extend) await ctx.session.synthetic({ sessionID, text: extend })
  }
  const watchEvents = async () => {
    for await (const { type, data } of ctx.event.subscribe())
      if (VERSION_2_EVENTS.includes(type) && sessions.parents.has(data.sessionID))
        void sessions.tell(type, data.sessionID)
  }

  await ctx.session.hook("prompt", safely(onPrompt))
  await ctx.tool.hook("execute.before", denying(beforeTool))
  await ctx.tool.hook("execute.after", safely(afterTool))
  await ctx.session.hook("experimental.idle", safely(onIdle))
  void safely(watchEvents)()
  return safely(() => sessions.endAll())
}

export default {
  id: "apiary",
  server: async (ctx: any) => (isFirstCopy(ctx.directory) ? version1(ctx) : {}),
  // Version 1 calls this too, with a context that has no `tool`.
  setup: safely((ctx: any) => (ctx.tool && isFirstCopy(ctx.location.directory) ? version2(ctx) : undefined)),
}

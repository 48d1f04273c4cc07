title: Codex

payload:
  event: [hook_event_name]
  source: [source]
  session: [session_id]
  subagent: [agent_id]
  cwd: [cwd]
  tool: [tool_name]
  arguments: [tool_input]
  prompt: [prompt]
  continued: [stop_hook_active]

subagents: distinct

# Codex revokes its approval of an entry that changes in any way. Add rows; never edit one.
# The context limit is in tokens, and the default would cut a briefing that is not in English.
events:
  - {name: SessionStart, when: {source: compact}, moment: compact, context: delivered}
  - {name: SessionStart, when: {source: clear}, moment: start, context: delivered, clears: true}
  - {name: SessionStart, moment: start, context: delivered, entry: {additionalContextLimit: 10000}}
  - {name: UserPromptSubmit, moment: prompt, context: delivered, entry: {additionalContextLimit: 10000}}
  - {name: PreToolUse, moment: before_tool, context: delivered, entry: {additionalContextLimit: 10000}}
  - {name: PostToolUse, moment: after_tool, context: delivered, entry: {additionalContextLimit: 10000}}
  - {name: SubagentStart, moment: start, context: delivered, entry: {additionalContextLimit: 10000}}
  - {name: SubagentStop, moment: end}
  - {name: PreCompact, moment: compact}
  - {name: Stop, moment: turn_end, extends: true}
  # A longer timeout on these two draws a warning at every start.
  - {name: Interrupt, moment: turn_end, interrupts: true, entry: {timeout: 3}}
  - {name: SessionEnd, moment: end, tells_person: false, entry: {timeout: 3}}
  - {name: PermissionRequest, moment: asking}

tools:
  apply_patch: {does: write, paths: [command], reader: patch}
  view_image: {does: read, paths: [path]}
  Bash: {does: shell, command: [command]}

# Codex ignores a denial that has any other top-level key.
answers:
  context:
    hookSpecificOutput: {hookEventName: $event, additionalContext: $text}
  deny:
    hookSpecificOutput:
      hookEventName: $event
      permissionDecision: deny
      permissionDecisionReason: $text
  tell_person: {systemMessage: $text}
  extend: {decision: block, reason: $text}

# The terminal interface runs all its sessions in one `codex app-server`.
process: {names: [codex], shared_with_argument: app-server, headless_with: [app-server, exec, e, queue, review]}

shell:
  session: CODEX_SESSION_ID
  subagent: CODEX_THREAD_ID
  markers: [CODEX_THREAD_ID, CODEX_SANDBOX, CODEX_SANDBOX_NETWORK_DISABLED]

mcp: {session: [_meta.sessionId], subagent: [_meta.threadId]}

install:
  layout: grouped
  commands: [codex]
  user: [$CODEX_HOME/hooks.json, ~/.codex/hooks.json]
  project: .codex/hooks.json
  project_in_main_worktree: true
  under: hooks
  entry: {type: command, command: $command, timeout: 10}
  matcher: ^(apply_patch|view_image|Bash|mcp__apiary__.*)$
  approval: app_server
  next_step: >-
    Start `codex` once and approve the hooks when it says "Hooks need review".
    Until you do, Codex skips them without a word.

server:
  user: [$CODEX_HOME/config.toml, ~/.codex/config.toml]
  project: .codex/config.toml
  under: mcp_servers
  entry:
    command: $program
    args: $arguments
    env_vars: # it gets no others
      [APIARY_HOME, APIARY_AGENT, APIARY_ENFORCEMENT, SUCCUBUS_ENFORCEMENT, APIARY_LEASE_SCOPE,
       APIARY_MODE, APIARY_URL, APIARY_TOKEN]
  approve_with: {approval_mode: approve}

bundle:
  manifest: .codex-plugin/plugin.json
  marketplace: .agents/plugins/marketplace.json
  servers: .mcp.json

transcripts:
  user: [$CODEX_HOME/sessions, ~/.codex/sessions]
  files: "**/rollout-*.jsonl"
  of_session: "**/rollout-*-$session.jsonl"
  reader: rollout

wake: {by: command, arguments: [queue, --thread, $session, --message, $text]}

launch:
  program: codex
  interactive: [$prompt]
  headless: [exec, --json]
  checked: [--sandbox, workspace-write]
  unchecked: [--dangerously-bypass-approvals-and-sandbox]
  resume: [resume, $session]

instructions:
  project: [AGENTS.md]
  user: [$CODEX_HOME/AGENTS.md, ~/.codex/AGENTS.md]

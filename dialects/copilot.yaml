title: Copilot CLI

# The snake_case fields and capitalised names are what Copilot sends to Claude Code's entries.
payload:
  event: [hook_event_name]
  source: [source]
  session: [agentId, sessionId, session_id]
  parent: [parentAgentId]
  cwd: [cwd]
  tool: [toolName, tool_name]
  arguments: [toolArgs, tool_input]
  prompt: [prompt]
  continued: [stop_hook_active]

subagents: distinct
keeps_last_answer: true

events:
  - {name: sessionStart, moment: start, context: delivered}
  - {name: userPromptSubmitted, moment: prompt, context: delivered}
  - {name: preToolUse, moment: before_tool, context: delivered}
  - {name: postToolUse, moment: after_tool, context: delivered}
  - {name: postToolUseFailure, moment: tool_failed, context: delivered}
  - {name: subagentStart, moment: start}
  - {name: subagentStop, moment: end}
  - {name: preCompact, moment: compact}
  - {name: agentStop, moment: turn_end, extends: true}
  - {name: sessionEnd, moment: end}
  - {name: UserPromptSubmit, moment: prompt, context: delivered, install: false}
  - {name: Stop, moment: turn_end, extends: true, install: false}

tools:
  create: {does: write, effect: overwrites, paths: [path], content: [file_text]}
  edit: {does: write, paths: [path], old: [old_str], new: [new_str]}
  apply_patch: {does: write, paths: [input, patch, .], reader: patch}
  view: {does: read, paths: [path]}
  bash: {does: shell, command: [command]}
  powershell: {does: shell, command: [command]}
  Write: {does: write, effect: overwrites, paths: [path], content: [file_text]}
  Edit: {does: write, paths: [path, .], reader: patch, old: [old_str], new: [new_str]}
  Read: {does: read, paths: [path]}
  Bash: {does: shell, command: [command]}

answers:
  context: {additionalContext: $text}
  deny: {permissionDecision: deny, permissionDecisionReason: $text}
  ask: {permissionDecision: ask, permissionDecisionReason: $text}
  extend: {decision: block, reason: $text}

process: {names: [copilot], headless_with: [-p, --prompt]}

shell:
  session: COPILOT_AGENT_SESSION_ID
  markers: [COPILOT_CLI]
  in_subagents: unknown # an id that no hook is ever given

mcp: {tool_prefixes: [apiary-]}

install:
  layout: flat
  commands: [copilot]
  user: [$COPILOT_HOME/hooks/apiary.json, ~/.copilot/hooks/apiary.json]
  project: .github/hooks/apiary.json
  under: hooks
  top_level: {version: 1}
  entry: {type: command, command: $command, timeoutSec: 10}
  matcher: ^(create|edit|apply_patch|view|bash|powershell|apiary-.*)$
  next_step: Restart open sessions. A project's hooks run once you have trusted the folder.

server:
  user: [$COPILOT_HOME/mcp-config.json, ~/.copilot/mcp-config.json]
  project: .github/mcp.json
  under: mcpServers
  entry: {type: local, command: $program, args: $arguments, tools: ["*"]}

instructions:
  project: [AGENTS.md, .github/copilot-instructions.md]

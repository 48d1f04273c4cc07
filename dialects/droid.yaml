title: Droid

payload:
  event: [hook_event_name]
  source: [source]
  session: [session_id]
  cwd: [cwd]
  tool: [tool_name]
  arguments: [tool_input]
  prompt: [prompt]
  continued: [stop_hook_active]

# Subagents could not be measured. One that has its own session is an agent like any other.
subagents: merged

events:
  - {name: SessionStart, when: {source: compact}, moment: compact, context: delivered}
  - {name: SessionStart, moment: start, context: delivered}
  - {name: UserPromptSubmit, moment: prompt, context: delivered} # does not fire headless
  - {name: PreToolUse, moment: before_tool}
  - {name: PostToolUse, moment: after_tool, context: delivered}
  - {name: SubagentStop, moment: heartbeat}
  - {name: PreCompact, moment: compact}
  - {name: Stop, moment: turn_end, extends: true}
  - {name: SessionEnd, moment: end}

tools:
  Create: {does: write, effect: overwrites, paths: [file_path], content: [content]}
  Edit: {does: write, paths: [file_path], old: [old_str], new: [new_str]}
  ApplyPatch: {does: write, paths: [input], reader: patch}
  Read: {does: read, paths: [file_path]}
  Execute: {does: shell, command: [command]}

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

process: {names: [droid]}

mcp: {session: [_meta.assemblySessionId]}

install:
  layout: grouped
  commands: [droid]
  user: [~/.factory/hooks.json]
  project: .factory/hooks.json
  hides: [settings.json, settings.local.json]
  entry: {type: command, command: $command, timeout: 10}
  windows_shell: cmd
  matcher: ^(Create|Edit|ApplyPatch|Read|Execute|apiary___.*)$
  next_step: Restart open sessions.

server:
  user: [~/.factory/mcp.json]
  project: .factory/mcp.json
  under: mcpServers
  entry: {type: stdio, command: $program, args: $arguments}

instructions:
  project: [AGENTS.md]

title: Claude Code

payload:
  event: [hook_event_name]
  source: [source]
  session: [session_id]
  subagent: [agent_id]
  running_subagents: [background_tasks]
  cwd: [cwd]
  tool: [tool_name]
  arguments: [tool_input]
  prompt: [prompt]
  continued: [stop_hook_active]
  call: [tool_use_id]

subagents: distinct

# These hosts run Claude Code's entries too, with payloads that carry this field.
borrowed_by: {cursor: cursor_version, copilot: timestamp}

events:
  - {name: SessionStart, when: {source: compact}, moment: compact, context: delivered}
  - {name: SessionStart, when: {source: clear}, moment: start, context: delivered, clears: true}
  - {name: SessionStart, moment: start, context: delivered}
  - {name: UserPromptSubmit, moment: prompt, context: delivered}
  - {name: PreToolUse, moment: before_tool, context: delivered}
  - {name: PostToolUse, moment: after_tool, context: delivered}
  - {name: PostToolUseFailure, moment: tool_failed, context: delivered}
  - {name: SubagentStart, moment: start, context: delivered}
  - {name: SubagentStop, moment: end}
  - {name: PreCompact, moment: compact}
  - {name: Stop, moment: turn_end, extends: true} # context here would make the agent go on
  - {name: StopFailure, moment: turn_end}
  - {name: SessionEnd, when: {reason: clear}, moment: turn_end, interrupts: true, tells_person: false}
  - {name: SessionEnd, moment: end, tells_person: false}
  - {name: PermissionRequest, moment: asking}

tools:
  Write: {does: write, effect: overwrites, paths: [file_path], content: [content]}
  Edit: {does: write, paths: [file_path], old: [old_string], new: [new_string]}
  # In older releases.
  MultiEdit: {does: write, paths: [file_path], edits: [edits], old: [old_string], new: [new_string]}
  NotebookEdit: {does: write, paths: [notebook_path]}
  Read: {does: read, paths: [file_path]}
  Bash: {does: shell, command: [command], result_paths: [tool_response.bashEditDiff.changedFiles]}
  PowerShell: {does: shell, command: [command]}

answers:
  context:
    hookSpecificOutput: {hookEventName: $event, additionalContext: $text}
  deny:
    hookSpecificOutput:
      hookEventName: $event
      permissionDecision: deny
      permissionDecisionReason: $text
  ask:
    hookSpecificOutput:
      hookEventName: $event
      permissionDecision: ask
      permissionDecisionReason: $text
  tell_person: {systemMessage: $text}
  extend: {decision: block, reason: $text}

process: {variable: CLAUDE_PID, names: [claude], attended_if: CLAUDE_CODE_SESSION_ATTENDED}

shell:
  session: CLAUDE_CODE_SESSION_ID
  markers: [CLAUDECODE]
  in_subagents: parents

# The server's own CLAUDE_CODE_SESSION_ID goes stale at /clear, and names no subagent.
mcp:
  tool_prefixes: [mcp__apiary__, mcp__plugin_apiary_apiary__]
  call: [_meta.claudecode/toolUseId]

install:
  layout: grouped
  commands: [claude]
  user: [$CLAUDE_CONFIG_DIR/settings.json, ~/.claude/settings.json]
  # Unlike settings.json, this file is also found from subfolders and linked worktrees.
  project: .claude/settings.local.json
  project_in_main_worktree: true
  under: hooks
  entry: {type: command, command: $command, timeout: 10}
  matcher: ^(Write|Edit|MultiEdit|NotebookEdit|Read|Bash|PowerShell|mcp__(plugin_apiary_)?apiary__.*)$
  windows_shell: posix # Git Bash, or PowerShell where there is none
  heredoc_from: [cursor]
  off_switch: {disableAllHooks: true}
  also_reads: [.claude/settings.json]
  status_line: {statusLine: {type: command, command: $command}}
  next_step: Hooks run once you have trusted the folder. Open sessions pick them up by themselves.

server:
  user: [$CLAUDE_CONFIG_DIR/.claude.json, ~/.claude.json]
  project: .mcp.json
  under: mcpServers
  entry: {command: $program, args: $arguments}
  approve_in: {list: permissions.allow, prefix: mcp__apiary__}

bundle:
  manifest: .claude-plugin/plugin.json
  marketplace: .claude-plugin/marketplace.json
  servers: .mcp.json

transcripts:
  user: [$CLAUDE_CONFIG_DIR/projects, ~/.claude/projects]
  files: "**/*.jsonl"
  of_session: "*/$session.jsonl"
  reader: messages

wake:
  by: inbox
  socket: CLAUDE_CODE_MESSAGING_SOCKET
  token: CLAUDE_CODE_MESSAGING_TOKEN
  own_prompts: [<task-notification>]

# No hook fires for Esc, nor for the answer to a permission prompt.
status_file: {user: [$CLAUDE_CONFIG_DIR/sessions, ~/.claude/sessions], field: status, idle: idle, working: busy}

launch:
  program: claude
  interactive: [$prompt]
  headless: [--print, --output-format, json, --max-turns, $turns, --max-budget-usd, $dollars]
  checked: [--permission-mode, acceptEdits, --permission-prompts, none]
  unchecked: [--permission-mode, bypassPermissions]
  resume: [--resume, $session]

instructions:
  project: [CLAUDE.md, .claude/CLAUDE.md, ".claude/rules/**/*.md"]
  private: [CLAUDE.local.md]
  user: [$CLAUDE_CONFIG_DIR/CLAUDE.md, ~/.claude/CLAUDE.md]
  notes: [$CLAUDE_CONFIG_DIR/projects/$project/memory/MEMORY.md, ~/.claude/projects/$project/memory/MEMORY.md]

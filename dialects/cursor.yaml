title: Cursor

payload:
  event: [hook_event_name]
  session: [conversation_id]
  cwd: [cwd, workspace_roots.0] # user hooks start in ~/.cursor, and cwd is often empty
  tool: [tool_name]
  arguments: [tool_input]
  prompt: [prompt]
  continued: [loop_count]

# A subagent gets a conversation of its own, with no link to its parent's.
subagents: unlinked

# One unknown event name makes the Cursor CLI ignore the whole file.
events:
  - {name: sessionStart, moment: start, context: unsure} # not waited for
  - {name: beforeSubmitPrompt, moment: prompt, context: delivered}
  - {name: preToolUse, moment: before_tool}
  - {name: postToolUse, moment: after_tool, context: delivered}
  - {name: postToolUseFailure, moment: tool_failed, context: delivered}
  - {name: subagentStart, moment: heartbeat}
  - {name: subagentStop, moment: heartbeat}
  - {name: preCompact, moment: compact}
  - {name: stop, when: {status: completed}, moment: turn_end, extends: true}
  - {name: stop, moment: turn_end}
  - {name: sessionEnd, moment: end}

tools:
  Write: {does: write, effect: overwrites, paths: [file_path, path], content: [content, contents]}
  StrReplace: {does: write, paths: [file_path, path], old: [old_string], new: [new_string]}
  Delete: {does: write, effect: removes, paths: [file_path, path]}
  ApplyPatch: {does: write, paths: [patch, input, file_path, path, .], reader: patch}
  Read: {does: read, paths: [file_path, path]}
  Shell: {does: shell, command: [command], workdir: [working_directory, cwd]}

answers:
  context: {additional_context: $text}
  deny: {permission: deny, user_message: $text, agent_message: $text}
  extend: {followup_message: $text}
  silent: {} # empty output counts as a failure

shell:
  session: CURSOR_CONVERSATION_ID
  markers: [CURSOR_AGENT]

mcp: {tool_prefixes: ["MCP:"]}

install:
  layout: flat
  commands: [cursor, cursor-agent]
  user: [~/.cursor/hooks.json]
  project: .cursor/hooks.json
  under: hooks
  top_level: {version: 1}
  entry: {command: $command, timeout: 10}
  windows_shell: powershell_pipeline
  heredoc_from: [cursor]
  # Cursor names an MCP tool without its server, so apiary's are listed.
  matcher: ^(Write|StrReplace|Delete|ApplyPatch|Read|Shell|MCP:(whoami|register|context|(claim|release|check)_files|say|board|recall|propose|get_context|manage|task|task_(list|claim)|plan|decisions|changes|restore|adopt|commit|search|fetch_doc))$

server:
  user: [~/.cursor/mcp.json]
  project: .cursor/mcp.json
  under: mcpServers
  entry: {command: $program, args: $arguments}

instructions:
  project: [AGENTS.md, .cursorrules, ".cursor/rules/**/*.mdc"]

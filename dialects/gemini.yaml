title: Gemini CLI

payload:
  event: [hook_event_name]
  source: [source]
  session: [session_id]
  cwd: [cwd]
  tool: [tool_name]
  arguments: [tool_input]
  prompt: [prompt]
  continued: [stop_hook_active]

subagents: merged

events:
  - {name: SessionStart, when: {source: clear}, moment: start, clears: true}
  - {name: SessionStart, moment: start, context: delivered}
  - {name: BeforeAgent, moment: prompt, context: delivered}
  - {name: BeforeTool, moment: before_tool}
  - {name: AfterTool, when: {tool_response.error: "*"}, moment: tool_failed}
  - {name: AfterTool, moment: after_tool, context: delivered}
  # `auto` fires before every model request, with nothing compressed.
  - {name: PreCompress, when: {trigger: auto}, moment: heartbeat}
  - {name: PreCompress, moment: compact, matcher: manual}
  - {name: AfterAgent, moment: turn_end, extends: true}
  - {name: SessionEnd, when: {reason: clear}, moment: turn_end, interrupts: true}
  - {name: SessionEnd, moment: end}
  - {name: Notification, moment: asking} # it has no other kind

tools:
  write_file: {does: write, effect: overwrites, paths: [file_path], content: [content]}
  replace:
    does: write
    paths: [file_path]
    old: [old_string]
    new: [new_string]
    reader: searched_path # given app.py, it edits src/app.py
    result_paths: [tool_response.returnDisplay.filePath]
  read_file: {does: read, paths: [file_path]}
  run_shell_command: {does: shell, command: [command], workdir: [dir_path]}

answers:
  context:
    hookSpecificOutput: {hookEventName: $event, additionalContext: $text}
  deny: {decision: deny, reason: $text}
  ask: {decision: ask, systemMessage: $text}
  tell_person: {systemMessage: $text}
  extend: {decision: deny, reason: $text}

process: {names: [gemini], headless_with: [-p, --prompt]}

shell:
  markers: [GEMINI_CLI]

mcp: {tool_prefixes: [mcp_apiary_]}

install:
  layout: grouped
  commands: [gemini]
  user: [$GEMINI_CLI_HOME/.gemini/settings.json, ~/.gemini/settings.json]
  project: .gemini/settings.json
  under: hooks
  entry: {type: command, name: apiary, command: $command, timeout: 10000}
  matcher: ^(write_file|replace|read_file|run_shell_command|mcp_apiary_.*)$
  off_switch: {hooksConfig.enabled: false}
  next_step: Restart open sessions. Hooks run in folders that you have trusted.

server:
  user: [$GEMINI_CLI_HOME/.gemini/settings.json, ~/.gemini/settings.json]
  project: .gemini/settings.json
  under: mcpServers
  entry: {command: $program, args: $arguments}
  approve_in: {list: tools.allowed, prefix: mcp_apiary_}

bundle: {manifest: gemini-extension.json}

transcripts:
  user: [$GEMINI_CLI_HOME/.gemini/tmp, ~/.gemini/tmp]
  files: "*/chats/**/*.jsonl"
  of_session: "*/chats/session-*-$short.jsonl"
  reader: chat

launch:
  program: gemini
  interactive: [--prompt-interactive, $prompt]
  headless: [--output-format, stream-json]
  checked: [--approval-mode, auto_edit]
  unchecked: [--approval-mode, yolo]
  resume: [--resume, $session]
  headless_prompt: [--prompt, $prompt]

instructions:
  project: [GEMINI.md]
  user: [$GEMINI_CLI_HOME/.gemini/GEMINI.md, ~/.gemini/GEMINI.md]

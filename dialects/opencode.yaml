title: OpenCode

# The plugin passes on what versions 1 and 2 give it, and adds cwd, pid and parentID.
payload:
  session: [sessionID, input.sessionID, properties.sessionID, data.sessionID]
  parent: [parentID, properties.info.parentID, data.parentID]
  cwd: [cwd]
  tool: [tool, input.tool, properties.part.tool]
  arguments: [output.args, input.args, properties.part.state.input, input]
  prompt: [prompt.text, prompt]
  continued: [continued]

subagents: distinct

events:
  # Both versions
  - {name: session.created, moment: start}
  - {name: tool.execute.before, moment: before_tool}
  - {name: tool.execute.after, when: {status: error}, moment: tool_failed}
  - {name: tool.execute.after, moment: after_tool, context: delivered}
  - {name: session.deleted, moment: end}
  - {name: dispose, moment: end}
  # Version 1
  - {name: chat.message, moment: prompt, context: delivered}
  - {name: message.part.updated, moment: tool_failed} # sent for failed tools only
  - {name: session.idle, when: {parentID: "*"}, moment: end}
  - {name: session.idle, moment: turn_end, extends: true}
  - {name: session.compacted, moment: compact}
  - {name: permission.asked, moment: asking}
  - {name: permission.replied, moment: heartbeat}
  # Version 2
  - {name: session.prompt, moment: prompt, context: delivered}
  - {name: session.experimental.idle, when: {parentID: "*"}, moment: end}
  - {name: session.experimental.idle, moment: turn_end, extends: true}
  - {name: session.execution.interrupted, moment: turn_end}
  - {name: session.execution.failed, moment: turn_end}
  - {name: session.compaction.ended, moment: compact}

tools:
  write: {does: write, effect: overwrites, paths: [filePath, path], content: [content]}
  edit: {does: write, paths: [filePath, path], old: [oldString], new: [newString]}
  apply_patch: {does: write, paths: [patchText], reader: patch}
  patch: {does: write, paths: [patchText], reader: patch}
  read: {does: read, paths: [filePath, path]}
  bash: {does: shell, command: [command], workdir: [workdir]}
  shell: {does: shell, command: [command], workdir: [workdir]}

answers:
  context: {context: $text}
  deny: {deny: $text}
  tell_person: {warning: $text}
  extend: {extend: $text}

# One process holds many sessions, and says nothing when one is left.
process: {field: pid, names: [opencode], shared: true, headless_with: [run, serve, service]}

wake: {by: plugin}

shell:
  session: OPENCODE_SESSION_ID # version 2 sets it; the plugin does in version 1
  markers: [OPENCODE]

# Version 1 names no session, so the plugin adds it to the arguments.
mcp:
  session: [_meta.ai\.opencode/sessionID, arguments._opencode_session]

install:
  layout: plugin
  commands: [opencode]
  user: [$XDG_CONFIG_HOME/opencode/plugins/apiary.ts, ~/.config/opencode/plugins/apiary.ts]
  project: .opencode/plugins/apiary.ts
  template: opencode-plugin.ts
  matcher: ^(write|edit|apply_patch|patch|read|bash|shell|apiary_.*)$
  next_step: Restart OpenCode (in version 2, with `opencode service stop` too).

server:
  user: [$XDG_CONFIG_HOME/opencode/opencode.json, ~/.config/opencode/opencode.json]
  project: opencode.json
  under: mcp
  entry: {type: local, command: $words}

launch:
  program: opencode
  interactive: [--prompt, $prompt]
  headless: [run, --format, json]
  unchecked: [--auto]
  resume: [--session, $session]

instructions:
  project: [AGENTS.md]
  user: [$XDG_CONFIG_HOME/opencode/AGENTS.md, ~/.config/opencode/AGENTS.md]

# A dialect for a made-up host. Copied to ~/.apiary/dialects/, it makes `apiary-hook acme` work,
# and `apiary install --host acme` too.
title: Acme Agent

payload:
  event: [type]
  session: [run.id]
  cwd: [run.folder]
  tool: [call.name]
  arguments: [call.args]

events:
  - {name: opened, moment: start, context: delivered}
  - {name: asked, moment: prompt, context: delivered}
  - {name: calling, moment: before_tool}
  - {name: called, moment: after_tool, context: delivered}
  - {name: answered, moment: turn_end}
  - {name: closed, moment: end}

tools:
  save: {does: write, paths: [file]}

answers:
  context: {note: $text}
  deny: {stop: true, why: $text}

shell:
  session: ACME_RUN_ID

install:
  layout: flat
  user: [~/.acme/hooks.json]
  project: .acme/hooks.json
  entry: {run: $command}

from apiary_hooks.cli.main import main

main()

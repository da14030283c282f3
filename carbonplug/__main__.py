from carbonplug.cli import main

main()

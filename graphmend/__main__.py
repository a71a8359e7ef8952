from graphmend.services.cli import main

main()

from srl.cli import main

main()

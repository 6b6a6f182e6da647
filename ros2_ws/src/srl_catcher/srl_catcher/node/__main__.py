from srl_catcher.node import main

main()

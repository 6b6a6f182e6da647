from srl_sim.node import main

main()

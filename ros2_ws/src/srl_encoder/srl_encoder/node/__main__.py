from srl_encoder.node import main

main()

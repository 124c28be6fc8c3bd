from llm_os.cli.main import main

main()

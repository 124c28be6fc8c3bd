"""The model is the one in the settings, such as LLM_MODEL. No server needs to run."""

from llm_os import Agent

agent = Agent(instructions="Answer in one sentence.")
first = agent.run_sync("What is a balance sheet?")
print(first.text)
print(agent.run_sync("Say that in Chinese.", history=first).text)

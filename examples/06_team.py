"""A lead delegates to its team, and each member sees only its task."""

from llm_os import Agent

analyst = Agent("Work figures out exactly.", ["calculate"], name="analyst", description="does arithmetic")
translator = Agent("Translate into Chinese.", name="translator")
lead = Agent("Have the figure worked out, and then translated.", [translator.as_tool()], team=[analyst])
result = lead.run_sync("Revenue went from 169.0 to 186.5. By how much did it grow?")
print([f"{step['agent']}: {step['tool']}" for step in result.steps])
print(result.text)

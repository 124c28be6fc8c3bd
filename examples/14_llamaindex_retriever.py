"""A LlamaIndex retriever as a source that is cited and checked. It needs llama-index-core."""

from llama_index.core import SimpleKeywordTableIndex
from llama_index.core.llms import MockLLM
from llama_index.core.schema import TextNode

from llm_os import Agent, retriever_tool

POLICIES = [  # synthetic
    TextNode(text="A hotel may cost $180 a night.", metadata={"title": "travel policy"}),
    TextNode(text="A laptop is replaced after 4 years.", metadata={"title": "equipment policy"}),
]
# This index wants a model, and never calls it.
retriever = SimpleKeywordTableIndex(POLICIES, llm=MockLLM()).as_retriever(retriever_mode="simple")

result = Agent(tools=[retriever_tool(retriever, "Search our policies.")]).run_sync("What may a hotel cost?")
print(result.text, [each["label"] for each in result.citations], [each["status"] for each in result.checks])

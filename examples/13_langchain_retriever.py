"""A LangChain retriever as a source that is cited and checked. It needs langchain-core."""

from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from llm_os import Agent, retriever_tool

POLICIES = [  # synthetic
    Document("Hotels may cost $180 a night.", metadata={"source": "travel policy"}),
    Document("Laptops are replaced after 4 years.", metadata={"source": "equipment policy"}),
]


class Policies(BaseRetriever):
    """Stands for yours, such as `vector_store.as_retriever()`."""

    def _get_relevant_documents(self, query: str) -> list[Document]:
        return [each for each in POLICIES if any(word in each.page_content.lower() for word in query.lower().split())]


result = Agent(tools=[retriever_tool(Policies(), "Search our policies.")]).run_sync("What may a hotel cost?")
print(result.text, [each["label"] for each in result.citations], [each["status"] for each in result.checks])

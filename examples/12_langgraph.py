"""Our tools inside a LangGraph graph. It needs langgraph and langchain-openai, and the OPENAI_ variables."""

import os

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from llm_os import tool_functions

tools = tool_functions("search_library", "calculate")
model = ChatOpenAI(model=os.environ["LLM_MODEL"], streaming=True).bind_tools(tools)

graph = StateGraph(MessagesState)
graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
graph.add_node("tools", ToolNode(tools))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")

for message in graph.compile().invoke({"messages": [("user", "What is 1847 times 23?")]})["messages"]:
    print(message.content)

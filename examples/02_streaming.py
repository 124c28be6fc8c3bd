"""A piece of the stream is a string: new text of the answer, or empty when something else happened."""

import asyncio

from llm_os import Agent


async def main() -> None:
    stream = Agent(tools=["calculate"]).run_stream("What is 12.5% of 640?")
    async for piece in stream:
        if piece.kind == "call":
            print(f"({piece.name} {piece.detail})")
        print(piece, end="", flush=True)
    print(f"\n{stream.result.usage.output_tokens} tokens")


asyncio.run(main())

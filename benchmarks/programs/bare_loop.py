"""The floor: the requests alone, with nothing checked or saved. bare_loop.py BASE_URL IN_FLIGHT"""

import asyncio
import json
import sys
from pathlib import Path

import aiohttp


async def main(url, in_flight):
    prompt = Path("prompt.md").read_text()
    questions = iter(json.loads(Path("questions.json").read_text()))

    async def work(session):
        for question in questions:
            messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
            async with session.post(f"{url}/chat/completions", json={"model": "plain", "messages": messages}) as reply:
                assert (await reply.json())["choices"]

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(work(session) for _ in range(in_flight)))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))

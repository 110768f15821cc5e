"""A model server that costs next to nothing, so that the client is what gets timed: server.py LATENCY_MS

It prints its port. The model's name picks the reply: `plain`, `russian`, `kb10`, `kb100`, or `tools` (one call, then an
answer). `GET /count` gives the number of completions served.
"""

import asyncio
import json
import re
import sys

import uvloop

ENGLISH = "Your order has shipped and should arrive on Friday. You can follow the parcel with the link in our email. "
RUSSIAN = (
    "Срез хранит указатель на массив, длину и ёмкость. Когда места не хватает, append выделяет новый массив "
    "и копирует элементы, поэтому результат вызова нужно присваивать. Подумай, что вернёт твоя функция. "
)
TEXTS = {
    "plain": ENGLISH * 3,
    "tools": ENGLISH * 3,
    "russian": RUSSIAN * 5,
    "kb10": ENGLISH * 95,
    "kb100": ENGLISH * 950,
}
CALL = {"id": "call_1", "type": "function", "function": {"name": "get_order", "arguments": '{"order_id": "A1"}'}}
USAGE = {"prompt_tokens": 1500, "completion_tokens": 70, "total_tokens": 1570}


def http(body, content_type=b"application/json"):
    return b"HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s" % (content_type, len(body), body)


def completion(kind, **fields):
    head = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "plain"}
    return json.dumps(head | fields, ensure_ascii=False).encode()


def whole(message, finish="stop"):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return http(completion("chat.completion", choices=[choice], usage=USAGE))


def streamed(text):
    deltas = [({"role": "assistant", "content": text[at : at + 16]}, None) for at in range(0, len(text), 16)]
    chunks = [
        completion("chat.completion.chunk", choices=[{"index": 0, "delta": delta, "finish_reason": finish}])
        for delta, finish in [*deltas, ({}, "stop")]
    ]
    chunks += [completion("chat.completion.chunk", choices=[], usage=USAGE), b"[DONE]"]
    return http(b"".join(b"data: %s\n\n" % chunk for chunk in chunks), b"text/event-stream")


WHOLE = {name.encode(): whole({"content": text}) for name, text in TEXTS.items()}
STREAMED = {name.encode(): streamed(text) for name, text in TEXTS.items()}
CALLING = whole({"content": None, "tool_calls": [CALL]}, "tool_calls")
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
MODEL = re.compile(rb'"model": ?"(\w+)"')


class Connection(asyncio.Protocol):
    served = 0

    def connection_made(self, transport):
        self.transport, self.buffer = transport, b""

    def data_received(self, data):
        self.buffer += data
        head, ended, rest = self.buffer.partition(b"\r\n\r\n")
        length = int(found[1]) if (found := LENGTH.search(head)) else 0
        if not ended or len(rest) < length:
            return
        self.buffer = rest[length:]
        if head.startswith(b"GET"):
            self.transport.write(http(b"%d" % Connection.served))
            return
        Connection.served += 1
        model = MODEL.search(rest)[1]
        reply = (STREAMED if b'"stream":true' in rest or b'"stream": true' in rest else WHOLE)[model]
        if model == b"tools" and b'"tool_call_id"' not in rest:
            reply = CALLING
        if LATENCY_S:
            asyncio.get_running_loop().call_later(LATENCY_S, self.transport.write, reply)
        else:
            self.transport.write(reply)


async def main():
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=2048)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


LATENCY_S = float(sys.argv[1]) / 1000
uvloop.run(main())

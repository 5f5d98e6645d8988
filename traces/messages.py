"""One thread parses JSON messages, and another takes them from a queue, answers and drops them."""

import json
import queue
import threading

messages = queue.Queue(maxsize=64)
answers = {}


def serve():
    for message in iter(messages.get, None):
        total = sum(line["cents"] for line in message["lines"])
        items = sorted(line["item"].upper() for line in message["lines"])
        answers[message["id"] % 500] = json.dumps({"total": total, "items": items})


server = threading.Thread(target=serve)
server.start()
for number in range(850):
    lines = ",".join(
        f'{{"item": "item {number * line % 499}", "cents": {number * 37 + line}}}'
        for line in range(1 + number * 7 % 12)
    )
    messages.put(json.loads(f'{{"id": {number}, "lines": [{lines}]}}'))
messages.put(None)
server.join()
print(len(answers))

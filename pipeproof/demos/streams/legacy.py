"""An old application that writes straight to the broker, and checks nothing: python legacy.py URL"""

import asyncio
import json
import sys

import nats

REFUND = {
    "id": "T-0999",
    "type": "REFUND",
    "tradeDate": "2025-03-11",
    "parties": [{"name": "Elm Metals", "capacity": "SELLER"}],
    "settlement": {"amount": -80.0, "currency": "EUR", "discount": 0.0, "dueDate": "2025-03-13"},
}


async def main(url: str) -> None:
    connection = await nats.connect(url)
    for payload in (json.dumps(REFUND), "T-0998;FEE;2025-03-11;12.50"):
        await connection.jetstream().publish("pipeproof.settlements.records", payload.encode())
    await connection.close()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))

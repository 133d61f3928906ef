"""Write the synthetic orders of both example projects. The same seed gives the same file."""

import csv
import math
import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

SEED = 7
ORDERS = 3000
WEATHER_RISK = {"clear": 0.0, "cloudy": 0.1, "rain": 0.9, "snow": 1.9}
VEHICLE_RISK = {"bike": 0.5, "scooter": 0.0, "van": 0.2}


def orders() -> Iterator[dict[str, object]]:
    # Only `random()` is promised to give the same numbers in every version of Python.
    draw = random.Random(SEED).random
    ordered_at = datetime(2025, 1, 6, 9)
    for number in range(ORDERS):
        ordered_at += timedelta(minutes=1 + int(draw() * 80))
        distance = round(0.5 + 14 * draw() * draw(), 1)
        items = 1 + int(9 * draw() * draw())
        queue = int(6 * (draw() + draw()))
        weather = ["clear", "clear", "clear", "cloudy", "cloudy", "rain", "rain", "snow"][
            int(8 * draw())
        ]
        vehicle = list(VEHICLE_RISK)[int(3 * draw())]
        risk = -5.9 + 0.26 * distance + 0.25 * queue + 0.05 * items
        risk += WEATHER_RISK[weather] + VEHICLE_RISK[vehicle] + 0.7 * (17 <= ordered_at.hour < 20)
        late = draw() < 1 / (1 + math.exp(-risk))
        # Two traces of the outcome: many late orders are booked again under a new number, and
        # support sends nearly all of them a voucher.
        rebooked = late and draw() < 0.6
        compensated = late and draw() < 0.97
        yield {
            "order_id": (104_000 if rebooked else 100_000) + number,
            "ordered_at": f"{ordered_at:%Y-%m-%d %H:%M}",
            "distance_km": distance,
            "items": items,
            "basket_eur": round(items * (4 + 14 * draw()), 2),
            "orders_in_queue": queue,
            "weather": weather,
            "vehicle": vehicle,
            "voucher_eur": 5 + int(4 * draw()) if compensated else 0,
            "late": int(late),
        }


def write(path: Path) -> None:
    rows = list(orders())
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    projects = [Path(__file__).parent / name for name in ("deliveries", "deliveries-mended")]
    for target in sys.argv[1:] or [project / "data/orders.csv" for project in projects]:
        write(Path(target))

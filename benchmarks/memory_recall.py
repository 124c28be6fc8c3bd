"""How often the right one of 1,000 facts reaches the prompt, beside taking the most recent. All of it is synthetic."""

import csv
import random
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import mean

from benchmarks.common import report
from llm_os.service.core import Service
from llm_os.settings import Settings, load_settings

FACTS = 1000
CONTEXT = 60_000
# Other facts, on the same side of life and work as those asked about.
FRAMES = {
    "en": (
        "Asked for a comparison of {} in {}|Keeps a spreadsheet on {} for {}|Thinks that {} will matter more in {}|"
        "A colleague is responsible for {} in {}|Read a long article about {} in {}|Wants a monthly note on {} in {}",
        "shipping rates|car insurance|office rents|bond yields|airline fares|restaurant prices|school fees|tax rules|"
        "hospital costs|pension schemes|energy bills|software licences|wage growth|retail sales|hotel bookings|"
        "customer churn|audit fees|bank lending|food exports|sports sponsorship",
        "Germany|Canada|India|Mexico|Kenya|Norway|Vietnam|Chile",
    ),
    "zh": (
        "曾要求比较{1}的{0}|有一份关于{1}{0}的表格|认为{1}的{0}会越来越重要|同事负责{1}的{0}|读过一篇讲{1}{0}的长文|希望每月收到{1}{0}的简报",
        "运费|车险|写字楼租金|债券收益率|机票价格|餐饮消费|学费|税收政策|医疗费用|养老金|电价|软件采购|工资增长|零售额|酒店预订|"
        "客户流失|审计费用|银行信贷|食品出口|体育赞助",
        "广东|四川|山东|云南|湖北|辽宁|福建|陕西",
    ),
}


def others(language, count, chance):
    frames, topics, places = (each.split("|") for each in FRAMES[language])
    return chance.sample([frame.format(*words) for frame, *words in product(frames, topics, places)], count)


def main():
    with Path(__file__).with_name("memory_cases.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    chance, embedders = random.Random(0), load_settings().search_models
    for language in FRAMES:
        own = [case for case in cases if case["language"] == language]
        texts = [*(case["memory"] for case in own), *others(language, FACTS - len(own), chance)]
        with tempfile.TemporaryDirectory() as home:
            service = Service(Settings(Path(home), search_models=embedders))
            memory = service.account(service.accounts.owner()).memory
            memory.add_all([(text, time.time() - chance.uniform(0, 730 * 86400)) for text in texts])
            started = time.perf_counter()
            memory.recall("A first question", CONTEXT)
            first = time.perf_counter()
            prompts = {
                kind: [{row.text for row in memory.recall(case[kind], CONTEXT)} for case in own]
                for kind in ("paraphrased", "indirect")
            }
            seconds = (time.perf_counter() - first) / (2 * len(own))
            prompts["most_recent_only"] = [{row.text for row in memory.recall("", CONTEXT)}] * len(own)
        shares = {
            kind: mean(case["memory"] in prompt for case, prompt in zip(own, each, strict=True))
            for kind, each in prompts.items()
        }
        sizes = {"questions": len(own), "facts_in_prompt": mean(map(len, prompts["paraphrased"]))}
        report(f"the right fact is in the prompt ({language})", **shares, **sizes, first=first - started, later=seconds)


if __name__ == "__main__":
    main()

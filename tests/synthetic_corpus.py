"""Corpora with a known structure: all words of a sentence are sampled from one topic."""

import random

import numpy as np

# The topics share no character, so character models can also separate them.
TOPICS = [
    "河水 湖泊 海洋 江流 波浪 沙滩 港湾 潮汐".split(),
    "老师 学生 课本 教室 考试 作业 黑板 毕竟".split(),
    "米饭 面条 饺子 包菜 豆腐 鸡蛋 牛肉 馒头".split(),
    "火车 飞机 轮船 公路 铁轨 司令 站台 旅客".split(),
]


def generate_sentences(count, topics=TOPICS, seed=0):
    generator = random.Random(seed)
    return [generator.choices(generator.choice(topics), k=8) for _ in range(count)]


def format_corpus(lines):
    return "".join(" ".join(line) + "\n" for line in lines)


def write_corpus(path, lines):
    path.write_text(format_corpus(lines), encoding="utf-8")
    return path


def get_topic_index(word, topics=TOPICS):
    return next(index for index, topic in enumerate(topics) if word[0] in "".join(topic))


def compute_topic_purity(vectors, topics=TOPICS):
    """Return the fraction of each word's three nearest neighbors in its topic, averaged."""
    words = [word for word in vectors.words if word != "</s>"]
    return np.mean(
        [
            neighbor != "</s>"
            and get_topic_index(neighbor, topics) == get_topic_index(word, topics)
            for word in words
            for neighbor, _ in vectors.neighbors(word, 3)
        ]
    )

"""How often a short metadata CSV in a Windows encoding is read back exactly."""

# ruff: noqa: RUF001

import random

from screening.reading.text import decode

TEXTS = {
    (
        "French",
        "cp1252",
    ): "Hélène|Frère Jacques|À la claire fontaine|François Lefèvre|Noël blanc|Cœur brisé|L'été|Irène",
    ("German", "cp1252"): "Für Elise|Jürgen Müller|Süßer die Glocken|Männer|Jörg Weiß|Über den Wolken|Grüße|Schön",
    ("Spanish", "cp1252"): "Bésame mucho|José Muñoz|Corazón|¿Quién será?|Mañana|María Peña|Canción de otoño|Raúl",
    ("Portuguese", "cp1252"): "João|Águas de março|Coração|Canção do mar|Você|Conceição Simões|Inês|Manhã de carnaval",
    ("Italian", "cp1252"): "Niccolò|Felicità|Perché no|Città vuota|Così è|Più bella cosa|Con te partirò|Caffè",
    ("Nordic", "cp1252"): "Björn Åberg|Søren Kjær|Små grodorna|Blåbær|Päivi Mäkinen|Vårsøg|Änglamark|Jørgen Sæther",
    ("Western, mixed", "cp1252"): "Hélène Müller|José Lefèvre|Irène Åberg|João Weiß|Niccolò Peña|Søren Noël",
    ("Polish", "cp1250"): "Łukasz Wójcik|Szła dzieweczka|Miłość|Małgorzata|Płonie ognisko|Kołysanka|Żółty liść|Dąbek",
    ("Czech", "cp1250"): "Antonín Dvořák|Škoda lásky|Jiří Černý|Kočka leze dírou|Holubička|Zdeněk|Růže|Píseň",
    ("Hungarian", "cp1250"): "Bartók Béla|Tavaszi szél|Erdő mellett|Szőke kislány|Győző|Hűség|Szomorú vasárnap|Örökké",
    ("Turkish", "cp1254"): "Barış|Üsküdar'a gider iken|Ayşe Yılmaz|Dağlar|Gülüm|Sarı gelin|İbrahim Doğan|Aşk şarkısı",
    ("Russian", "cp1251"): "Калинка|Иван Петров|Подмосковные вечера|Катюша|Очи чёрные|Ольга|Во поле берёза|Весна",
    ("Greek", "cp1253"): "Μισιρλού|Νίκος Παππάς|Αγάπη μου|Θάλασσα|Ελένη|Τα παιδιά του Πειραιά|Φεγγάρι|Γιώργος",
    ("Japanese", "cp932"): "さくらさくら|荒城の月|山田太郎|ふるさと|赤とんぼ|佐藤|春が来た|ソーラン節",
    ("Chinese", "gbk"): "茉莉花|月亮代表我的心|王伟|康定情歌|甜蜜蜜|李小龙|在那遥远的地方|彩云追月",
    ("Chinese, traditional", "big5"): "茉莉花|望春風|陳志明|雨夜花|綠島小夜曲|林美玲|橄欖樹|高山青",
    ("Korean", "cp949"): "아리랑|김민수|고향의 봄|도라지 타령|사랑해|이지은|반달|섬집 아기",
}
SIZES = (1, 2, 6)
"""How many of a sheet's cells are in the language."""
SHEETS = 16


def sheets(texts, cells):
    """Each text alone, or seeded samples of several."""
    chance = random.Random(cells)
    samples = [[text] for text in texts] if cells == 1 else [chance.sample(texts, cells) for _ in range(SHEETS)]
    for sample in samples:
        yield "file,id,title\r\n" + "".join(f"song{row}.mid,W-{row},{text}\r\n" for row, text in enumerate(sample))


def share_read(texts, encoding, cells, read=decode):
    right = [read(sheet.encode(encoding)) == sheet for sheet in sheets(texts, cells)]
    return sum(right) / len(right)


if __name__ == "__main__":
    print(f"{'Cells in the language':32}", *(f"{cells:5}" for cells in SIZES))
    for (language, encoding), texts in TEXTS.items():
        print(f"{f'{language}, {encoding}':32}", *(f"{share_read(texts.split('|'), encoding, n):5.2f}" for n in SIZES))

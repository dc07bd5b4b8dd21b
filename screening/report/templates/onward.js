// A pair's links follow the list as the reviewer last sorted and filtered it on the overview.
function followList() {
  const list = drafts[LIST]?.list.value;
  const place = list?.folder === folder && list.report === reportName ? list.pages.indexOf(ownRow) : -1;
  if (place < 0) return;
  for (const [rel, page] of [["prev", list.pages[place - 1]], ["next", list.pages[place + 1]]]) {
    const link = document.querySelector(`nav [rel=${rel}]`);
    link.hidden = !page;
    if (page) link.href = page;
    else link.removeAttribute("href");
  }
  document.querySelector("nav a").href = `../index.html${list.search}#${ownRow}`;
}

const { report: reportName, row: ownRow } = document.querySelector("nav").dataset;
addEventListener("drafts", followList);

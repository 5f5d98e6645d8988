for (const graph of document.querySelectorAll('.flame')) {
  const [form, detail, boxes] = graph.children, [search, reset, result] = form.children;
  const root = boxes.firstElementChild, hint = detail.textContent;
  const zoom = box => {
    boxes.querySelectorAll('.open').forEach(each => each.classList.remove('open'));
    for (; box !== boxes; box = box.parentElement) box.classList.add('open');
  };
  const mark = (box, words) => {
    const [label, ...callees] = box.children;
    const found = words !== '' && label.textContent.toLowerCase().includes(words);
    label.classList.toggle('found', found);
    const inside = callees.reduce((sum, callee) => sum + mark(callee, words), 0);
    return parseFloat(box.style.width) / 100 * (found ? 1 : inside);
  };
  boxes.onclick = event => event.target.title && zoom(event.target.parentElement);
  boxes.onmouseover = event => detail.textContent = event.target.title || hint;
  reset.onclick = () => zoom(root);
  form.onsubmit = event => event.preventDefault();
  search.oninput = () => {
    const share = 100 * mark(root, search.value.toLowerCase());
    result.textContent = search.value && `${share.toFixed(1)}% is in matching functions`;
  };
}

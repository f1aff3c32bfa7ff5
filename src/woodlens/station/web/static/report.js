document.querySelector("#print").onclick = () => window.print();

/* A call tree as a table whose rows open and close. Sorting orders each node's children. */
/* global dom, words, CallTree, RowTable */
/* exported TreeTable */
'use strict';

class TreeTable extends RowTable {
    constructor(view) {
        super(view);
        this.tree = new CallTree(view);
        this.open = new Map(); /* For each open node, how many of its children show. */
        this.kept = null;      /* The nodes that pass the filter. */
        this.shown = [];       /* A node for each row. One with `rest` stands for so many more. */
        this.current = null;   /* The one row that Tab stops at. */
        this.batch = 50;
        this.openHeaviest();
        this.table.setAttribute('role', 'treegrid');
    }

    makeTools() {
        const open = (nodes, count) => () => {
            this.open = new Map(nodes.map(node => [node, count]));
            this.drawRows();
        };

        return [this.filter, dom.button('Open all', open(this.tree.nodes, Infinity)),
                dom.button('Close all', open([this.tree.root], this.batch))];
    }

    /* Shows the way to where the time is, and folds what has under 1% of it. */
    openHeaviest() {
        const {root, nodes} = this.tree;
        const heavy = nodes.filter(node => node.weight > 0.05 * root.weight);
        let rows = 40;

        this.open = new Map([[root, this.firstRows]]);
        for (const node of heavy.sort((a, b) => b.weight - a.weight)) {
            const count = node.children.filter(child => child.weight >= 0.01 * root.weight).length;

            if (count > 0 && rows > 0 && (node === root || this.open.has(node.parent))) {
                this.open.set(node, Math.min(count, this.firstRows));
                rows -= this.open.get(node);
            }
        }
    }

    /* A filter shows the nodes that match, and opens the callers of the heaviest. */
    applyFilter() {
        this.kept = null;
        if (!this.matches) {
            this.openHeaviest();
            return;
        }

        const found = this.tree.nodes.filter(node => node.parent && this.matches(node.name));

        this.kept = new Set();
        this.open = new Map();
        found.sort((a, b) => b.weight - a.weight).forEach((match, place) => {
            for (let node = match; node.parent && !this.kept.has(node); node = node.parent) {
                this.kept.add(node);
                if (place < this.batch)
                    this.open.set(node.parent, this.batch);
            }
        });
    }

    childrenOf(node) {
        const valueOf = (child, {name}) =>
            name === 'path' ? child.name : child.row && child.row[name];
        const kept = this.kept ? node.children.filter(child => this.kept.has(child)) : [];
        const children = this.sorted(kept.length ? kept : node.children, valueOf);
        const count = this.open.get(node);

        if (children.length <= count + 1)
            return [...children];
        return [...children.slice(0, count),
                {parent: node, depth: node.depth + 1, children: [], rest: children.length - count}];
    }

    makeRows() {
        const pending = [this.tree.root];

        this.shown = [];
        while (pending.length) {
            const node = pending.pop();

            if (node.parent)
                this.shown.push(node);
            if (this.open.has(node))
                pending.push(...this.childrenOf(node).reverse());
        }
        if (!this.shown.includes(this.current))
            this.current = this.shown[0];
        this.moreButton.hidden = true;
        this.status.textContent = `${words.count(this.shown.filter(node => !node.rest).length)} ` +
            `of ${words.plural(this.tree.nodes.length - 1, 'path')}. ` +
            'Click a row, or use the arrow keys, to open and close it.';
        return this.shown.map(node => this.makeRow(node));
    }

    makeRow(node) {
        const name = dom.make('td.path.branch', {
            title: node.name || null, colspan: node.rest ? this.columns.length : null,
            style: {paddingLeft: `${Math.min(node.depth, 36) * 12 + 12}px`},
        }, node.rest ? `${words.count(node.rest)} more…` : node.name);
        const isMatch = !node.rest && this.matches && this.matches(node.name);

        return dom.make(node.rest ? 'tr.rest' : isMatch ? 'tr.marked' : 'tr', {
            'tabindex': node === this.current ? 0 : -1,
            'aria-level': node.depth,
            'aria-expanded': node.children.length ? this.open.has(node) : null,
            'onclick': () => this.toggle(node),
            'onkeydown': this.keysOf(node),
        }, node.rest ? name : this.columns.map(
            column => column.name === 'path' ? name : this.makeCell(node.row, column)));
    }

    keysOf(node) {
        const step = rows => this.focus(this.shown.indexOf(node) + rows);
        const isOpen = () => this.open.has(node) && node.children.length > 0;

        return dom.keys({
            ArrowDown: () => step(1),
            ArrowUp: () => step(-1),
            ArrowRight: () => isOpen() ? step(1) : this.toggle(node),
            ArrowLeft: () =>
                isOpen() ? this.toggle(node) : this.focus(this.shown.indexOf(node.parent)),
            Enter: () => this.toggle(node),
            Home: () => this.focus(0),
            End: () => this.focus(this.shown.length - 1),
        });
    }

    toggle(node) {
        const index = this.shown.indexOf(node);

        if (node.rest)
            this.open.set(node.parent, this.open.get(node.parent) + this.batch);
        else if (!this.open.delete(node))
            this.open.set(node, this.batch);
        if (node.rest || node.children.length)
            this.drawRows();
        this.focus(index);
    }

    focus(index) {
        const row = this.body.children[index];

        if (!row)
            return;
        this.body.children[this.shown.indexOf(this.current)].tabIndex = -1;
        this.current = this.shown[index];
        row.tabIndex = 0;
        row.focus();
    }
}

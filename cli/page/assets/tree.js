/* A call tree as a table whose rows open and close. Sorting orders each node's children. */
/* global dom, words, CallTree, RowTable */
/* exported TreeTable */
'use strict';

class TreeTable extends RowTable {
    constructor(view) {
        super(view);
        this.tree = new CallTree(view);
        this.current = null; /* The one row that Tab stops at. */
        this.shown = [];
        this.openHeaviest(20);
        this.table.setAttribute('role', 'treegrid');
    }

    makeTools() {
        const open = nodes => () => {
            this.open = new Set(nodes);
            this.drawRows();
        };

        return [this.filter, dom.button('Open all', open(this.tree.nodes)),
                dom.button('Close all', open([this.tree.root]))];
    }

    /* Opens nodes from the heaviest on, until about so many rows show. */
    openHeaviest(rows) {
        const {root, nodes} = this.tree;
        const heavy = nodes.filter(node => node.weight >= 0.05 * root.weight);

        this.open = new Set();
        for (const node of heavy.sort((a, b) => b.weight - a.weight)) {
            if (node !== root && (rows <= 0 || !this.open.has(node.parent)))
                continue;
            this.open.add(node);
            rows -= node.children.length;
        }
    }

    /* A filter shows the nodes that match, and their callers. */
    applyFilter() {
        this.filteredBy = this.matches;
        this.kept = null;
        if (!this.matches) {
            this.openHeaviest(20);
            return;
        }
        this.kept = new Set();
        this.open = new Set([this.tree.root]);
        for (const node of [...this.tree.nodes].reverse()) {
            if (node.parent && (this.kept.has(node) || this.matches(node.name))) {
                this.kept.add(node).add(node.parent);
                this.open.add(node.parent);
            }
        }
    }

    childrenOf(node) {
        const valueOf = (child, {name}) =>
            name === 'path' ? child.name : child.row && child.row[name];
        const isPruned = this.kept && node.children.some(child => this.kept.has(child));
        const children = node.children.filter(child => !isPruned || this.kept.has(child));

        return this.sorted(children, valueOf);
    }

    makeRows() {
        if (this.matches !== (this.filteredBy || null))
            this.applyFilter();

        const pending = this.kept && !this.kept.size ? [] : [this.tree.root];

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
        this.status.textContent = `${words.count(this.shown.length)} of ` +
            `${words.plural(this.tree.nodes.length - 1, 'path')}. ` +
            'Click a row, or use the arrow keys, to open and close it.';
        return this.shown.map(node => this.makeRow(node));
    }

    makeRow(node) {
        const name = dom.make('td.path.branch', {
            title: node.name, style: {paddingLeft: `${Math.min(node.depth, 36) * 12 + 12}px`},
        }, node.name);

        return dom.make(this.matches && this.matches(node.name) ? 'tr.marked' : 'tr', {
            'tabindex': node === this.current ? 0 : -1,
            'aria-level': node.depth,
            'aria-expanded': node.children.length ? this.open.has(node) : null,
            'onclick': () => this.setOpen(node, !this.open.has(node)),
            'onkeydown': this.keysOf(node),
        }, this.columns.map(
            column => column.name === 'path' ? name : this.makeCell(node.row, column)));
    }

    keysOf(node) {
        const step = rows => this.focus(this.shown[this.shown.indexOf(node) + rows]);
        const isOpen = () => this.open.has(node) && node.children.length > 0;

        return dom.keys({
            ArrowDown: () => step(1),
            ArrowUp: () => step(-1),
            ArrowRight: () => isOpen() ? step(1) : this.setOpen(node, true),
            ArrowLeft: () => isOpen() ? this.setOpen(node, false) : this.focus(node.parent),
            Enter: () => this.setOpen(node, !isOpen()),
            Home: () => this.focus(this.shown[0]),
            End: () => this.focus(this.shown[this.shown.length - 1]),
        });
    }

    setOpen(node, isOpen) {
        if (node.children.length) {
            this.open[isOpen ? 'add' : 'delete'](node);
            this.drawRows();
        }
        this.focus(node);
    }

    focus(node) {
        const row = this.body.children[this.shown.indexOf(node)];

        if (!row)
            return;
        this.body.children[this.shown.indexOf(this.current)].tabIndex = -1;
        this.current = node;
        row.tabIndex = 0;
        row.focus();
    }
}

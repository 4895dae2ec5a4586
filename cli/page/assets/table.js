/* A view as a table that can be sorted and filtered. It knows the types of columns, and no view. */
/* global dom, words */
/* exported RowTable */
'use strict';

class RowTable {
    constructor(view) {
        this.view = view;
        this.order = null; /* A column, and 1 or -1. */
        this.matches = null;
        this.isMarked = () => false;
        this.showsDetail = false;
        this.firstRows = 12;
        this.limit = this.firstRows;
        this.table = dom.make('table', {'aria-label': view.description});
        this.footer = dom.make('div.table-footer');
        this.status = dom.make('span', {role: 'status'});
        this.moreButton = dom.button('', () => this.toggleLimit());
        this.filter = dom.search('Filter', matches => {
            this.matches = matches;
            this.applyFilter();
            this.drawRows();
        });
    }

    draw() {
        const hasDetail = this.usedColumns().some(column => column.shown === 'on_request');
        const detail = dom.make('input', {type: 'checkbox', onchange: () => {
            this.showsDetail = detail.checked;
            this.drawTable();
        }});

        this.drawTable();
        return dom.make('div.table', {},
            dom.make('div.tools', {}, this.makeTools(),
                hasDetail && dom.make('label', {}, detail, 'All columns')),
            dom.make('div.scroller', {}, this.table),
            dom.fill(this.footer, this.status, this.moreButton));
    }

    makeTools() {
        return this.view.rows.length > this.firstRows ? [this.filter] : [];
    }

    applyFilter() {
        this.limit = this.firstRows;
    }

    usedColumns() {
        return this.view.columns.filter(({name, shown}) =>
            this.view.rows.some(row => shown === 'if_used' ? row[name] : row[name] !== null));
    }

    drawTable() {
        this.columns = this.usedColumns().filter(
            column => this.showsDetail || column.shown !== 'on_request');
        this.head = dom.make('tr', {}, this.columns.map(column => dom.make(
            `th.${column.type}`, {'scope': 'col', 'data-column': column.name},
            dom.button(words.label(column.name), () => this.sortBy(column)))));
        this.body = dom.make('tbody');
        dom.fill(this.table, dom.make('thead', {}, this.head), this.body);
        this.drawRows();
    }

    /* Amounts go from large to small at first, and all else from small to large. */
    sortBy(column) {
        const isAmount = ['count', 'bytes', 'seconds', 'number', 'fraction', 'boolean']
            .includes(column.type);
        const isAgain = this.order && this.order.column === column;

        this.order = {column, sign: isAgain ? -this.order.sign : isAmount ? -1 : 1};
        this.drawRows();
    }

    /* What is unknown comes last either way. `valueOf` gives an item's cell in a column. */
    sorted(items, valueOf) {
        if (!this.order)
            return items;

        const {column, sign} = this.order;
        const collator = new Intl.Collator('en', {numeric: true});

        return [...items].sort((left, right) => {
            const [a, b] = [valueOf(left, column), valueOf(right, column)];

            if (a === null || b === null)
                return (a === null) - (b === null);
            return sign * (typeof a === 'number' ? a - b : collator.compare(a, b));
        });
    }

    drawRows() {
        const rows = this.makeRows();

        this.columns.forEach((column, index) => {
            const sign = this.order && this.order.column === column ? this.order.sign : 0;

            this.head.children[index].setAttribute(
                'aria-sort', ['descending', 'none', 'ascending'][sign + 1]);
        });
        dom.fill(this.body, rows);
    }

    makeRows() {
        const texts = this.columns.filter(
            ({type}) => ['text', 'prose', 'file', 'ranks', 'path', 'id'].includes(type));
        const matches = row => texts.some(
            ({name}) => row[name] !== null && this.matches(String(row[name])));
        let rows = this.sorted(this.matches ? this.view.rows.filter(matches) : this.view.rows,
                               (row, column) => row[column.name]);

        if (!this.order)
            rows = [...rows.filter(this.isMarked), ...rows.filter(row => !this.isMarked(row))];
        this.tellCount(rows.length);
        return rows.slice(0, this.limit).map(row => dom.make(
            this.isMarked(row) ? 'tr.marked' : 'tr', {},
            this.columns.map(column => this.makeCell(row, column))));
    }

    tellCount(count) {
        const isCut = count > this.limit;
        const rows = `${words.plural(count, 'row')}${this.matches ? ' found' : ''}`;

        this.status.textContent = isCut ? `${words.count(this.limit)} of ${rows}` : rows;
        this.moreButton.textContent = isCut ? 'Show all' : 'Show fewer';
        this.moreButton.hidden = count <= this.firstRows;
        this.footer.hidden = this.moreButton.hidden && !this.matches;
    }

    toggleLimit() {
        this.limit = this.limit === Infinity ? this.firstRows : Infinity;
        this.drawRows();
        if (this.limit !== Infinity)
            this.moreButton.scrollIntoView({block: 'nearest'});
    }

    /* The cell's title has the exact value. */
    makeCell(row, {name, type}) {
        const value = row ? row[name] : null;

        if (value === null)
            return dom.make(`td.${type}.faint`, {}, '–');
        if (type === 'path')
            return dom.make('td.path', {title: value}, this.makePath(value));

        const isEstimate = (this.view.estimates.get(row) || []).includes(name);
        const meter = type === 'fraction' && dom.make('span.meter', {},
            dom.make('i', {style: {width: dom.percent(Math.min(value, 1))}}));

        return dom.make(`td.${type}${value === false ? '.faint' : ''}`, {title: value},
                        `${isEstimate ? '~' : ''}${words.cell(type, value)}`, meter);
    }

    /* A long path shows its end, and opens to a name on each line. */
    makePath(path) {
        const names = path.steps().map(step => step.name);

        if (names.length <= 2)
            return names.join(' › ');
        return dom.make('details', {},
            dom.make('summary', {}, names.slice(-2).join(' › ')),
            dom.make('ol', {}, names.map(name => dom.make('li', {}, name))));
    }

    /* Brings the rows that blame a rank to the top, or none if it is null. */
    markRank(rank) {
        const column = ['cause_rank', 'rank', 'slowest_rank'].find(
            wanted => this.view.columns.some(({name}) => name === wanted));

        this.isMarked = row => rank !== null && row[column] === rank;
        this.order = this.matches = null;
        this.filter.value = '';
        this.applyFilter();
        this.drawRows();
    }
}

/* Puts the page together: its theme, its heading, its sections and the way to them. */
/* global dom, Report, Sections */
'use strict';

function readPageData(id) {
    return JSON.parse(document.getElementById(id).textContent);
}

/* The theme follows the system's. Returns a button that changes it. */
function startTheme() {
    const system = matchMedia('(prefers-color-scheme: dark)');
    const root = document.documentElement;
    const button = dom.button('', () => apply(root.dataset.theme !== 'dark'));
    const apply = isDark => {
        root.dataset.theme = isDark ? 'dark' : 'light';
        button.textContent = isDark ? 'Light theme' : 'Dark theme';
        document.dispatchEvent(new Event('themechange'));
    };

    system.addEventListener('change', () => apply(system.matches));
    apply(system.matches);
    return button;
}

function makePageHeader(report) {
    const [first, ...commands] = report.headings;
    const [alert, ...details] = report.alerts;
    const notes = [...report.warnings, ...report.is_whole ? [] : report.notes];

    return dom.make('header', {},
        dom.make('h1', {}, report.recording),
        report.is_whole && dom.make('p.size', {}, first.slice(`${report.recording}: `.length)),
        commands.map(command => dom.make('p.command', {}, command)),
        report.selects_ranks && dom.make('p.warning', {}, '--rank chose some of the ranks.'),
        alert !== undefined && dom.make('p.alert', {}, dom.make('b', {}, alert),
                                        details.map(text => `\n${text}`)),
        notes.length > 0 && dom.make('p.warning', {}, notes.join('\n')));
}

/* Marks the link to the section that is being read. */
function followScrolling(links) {
    const observer = new IntersectionObserver(entries => {
        for (const {target} of entries.filter(entry => entry.isIntersecting))
            links.forEach(link => link.setAttribute('aria-current', link.hash === `#${target.id}`));
    }, {rootMargin: '-10% 0px -89% 0px'});

    document.querySelectorAll('main > section').forEach(section => observer.observe(section));
}

function drawWholePage() {
    const themeButton = startTheme();
    const report = new Report(readPageData('report-data'));
    const sections = new Sections(report, readPageData('timeline-data'));
    const main = document.querySelector('main');
    const links = sections.names.map(
        name => dom.make('a', {href: `#${name}`}, sections.titleOf(name)));

    document.title = `${report.recording} – perfd`;
    dom.fill(document.querySelector('nav'),
             dom.make('b', {}, 'perfd ', dom.make('small', {}, report.version)),
             links, themeButton);
    main.append(makePageHeader(report));
    sections.draw(main);
    followScrolling(links);
}

drawWholePage();

/* Puts the page together. */
'use strict';

function readData(id) {
    return JSON.parse(document.getElementById(id).textContent);
}

function followTheme() {
    const dark = matchMedia('(prefers-color-scheme: dark)');
    const apply = () => {
        document.documentElement.dataset.theme = dark.matches ? 'dark' : 'light';
        document.dispatchEvent(new Event('themechange'));
    };

    dark.addEventListener('change', apply);
    apply();
}

function drawPage() {
    const main = document.querySelector('main');
    const timeline = readData('timeline-data');

    main.appendChild(document.createElement('h1')).textContent = readData('report-data').headings[0];
    if (timeline) {
        const section = main.appendChild(document.createElement('section'));

        section.id = 'timeline';
        window.drawTimeline(section.appendChild(document.createElement('div')), timeline);
    }
}

followTheme();
drawPage();

/* Makes elements. Text only ever becomes a text node, so no name in a recording can be markup. */
/* exported dom */
'use strict';

const dom = {
    /* `tag` may have classes: "p.note". Attributes named on... listen. Null ones are left out. */
    make(tag, attributes = {}, ...children) {
        const [name, ...classes] = tag.split('.');
        const element = document.createElement(name);

        element.classList.add(...classes);
        for (const [key, value] of Object.entries(attributes)) {
            if (key.startsWith('on'))
                element.addEventListener(key.slice(2), value);
            else if (key === 'style')
                Object.assign(element.style, value);
            else if (value !== null)
                element.setAttribute(key, value);
        }
        return dom.fill(element, ...children);
    },

    /* Children may be nested in arrays. Null and false are left out. */
    fill(element, ...children) {
        element.textContent = '';
        for (const child of children.flat(2)) {
            if (child !== null && child !== false)
                element.append(child);
        }
        return element;
    },

    button(text, onclick) {
        return dom.make('button', {type: 'button', onclick}, text);
    },

    /* Buttons of which one is pressed, at first the first. Each option is [text, value]. */
    choice(label, options, choose) {
        const buttons = options.map(([text, value], index) => dom.button(text, () => {
            press(index);
            choose(value);
        }));
        const press = chosen => buttons.forEach(
            (button, index) => button.setAttribute('aria-pressed', index === chosen));

        press(0);
        return dom.make('div.choice', {'role': 'group', 'aria-label': label}, buttons);
    },

    /* `search` gets a test for names, or null while the field is empty. */
    search(label, search) {
        const input = dom.make('input', {
            'type': 'search', 'placeholder': label, 'aria-label': label, 'spellcheck': false,
            'oninput': () => {
                const wanted = input.value.trim().toLowerCase();

                search(wanted ? text => text.toLowerCase().includes(wanted) : null);
            },
        });

        return input;
    },

    /* Each entry is [the class that has its colour, text]. */
    legend(entries) {
        return dom.make('div.legend', {}, entries.map(
            ([colour, text]) => dom.make('span', {}, dom.make(`i.${colour}`), text)));
    },

    percent(fraction) {
        return `${100 * fraction}%`;
    },

    /* Returns a listener that runs the action named as the key, and leaves shortcuts alone. */
    keys(actions) {
        return event => {
            if (actions[event.key] && !event.altKey && !event.ctrlKey && !event.metaKey) {
                event.preventDefault();
                actions[event.key](event);
            }
        };
    },
};

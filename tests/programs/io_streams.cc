// Writes files in the working folder through C++'s streams, and reads one back.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
    {
        std::ofstream text("text");
        for (int line = 0; line < 3000; line++)
            text << "line " << line << '\n';
        text << "last" << std::endl;
    }
    std::ofstream("binary", std::ios::binary) << "head" << std::string(100000, 'x');

    std::ifstream text("text");
    int count = 0;
    for (std::string line; std::getline(text, line);)
        count++;
    std::cout << count << " lines\n";
}
